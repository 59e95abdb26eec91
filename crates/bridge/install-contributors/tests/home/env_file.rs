use std::io::Write;

use futures::executor::block_on;
use plugwright_install_contributors::install_env_file;
use plugwright_registry::{
    ExtensionContext, ExtensionRegistryBuilder, LifecycleEvent, ThreadSettings,
};
use tempfile::NamedTempFile;

/// A started thread over a file that only its owner can read.
fn start(content: &str, prepare: impl FnOnce(&NamedTempFile)) -> (NamedTempFile, ExtensionContext) {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(content.as_bytes()).unwrap();
    prepare(&file);
    let mut builder = ExtensionRegistryBuilder::new();
    install_env_file(&mut builder, file.path());
    let context = ExtensionContext::new(builder.build(), ThreadSettings::new("test"));
    block_on(context.notify(LifecycleEvent::ThreadStarted));
    (file, context)
}

#[test]
fn a_file_as_people_save_it_gives_its_values() {
    let (_file, context) =
        start("\u{feff}TIDES_A=one\r\n\r\n# a note\r\nexport TIDES_B='t $wo'\r\n", |_| ());
    assert_eq!(
        [context.variable("TIDES_A").unwrap(), context.variable("TIDES_B").unwrap()],
        ["one", "t $wo"]
    );
    assert_eq!(context.take_diagnostics(), []);
}

#[test]
fn a_bad_line_is_numbered_and_never_quoted() {
    let (_file, context) = start("TIDES_A=one\nTIDES_B secret\nTIDES_C=three\n", |_| ());
    let diagnostics = context.take_diagnostics();
    assert_eq!(diagnostics[0].line(), Some(2));
    assert!(!format!("{diagnostics:?}").contains("secret"));
    assert_eq!(context.variable("TIDES_C").unwrap(), "three");
}

#[test]
fn a_value_arrives_as_it_is_written() {
    for (written, value) in [
        ("pa$sword9", "pa$sword9"),
        ("$2b$10$abcdef", "$2b$10$abcdef"),
        (r#"{"a": "b"}"#, r#"{"a": "b"}"#),
        ("it's", "it's"),
        (r"C:\new\\folder", r"C:\new\\folder"),
        ("#a#b==", "#a#b=="),
        (" two words ", "two words"),
        ("", ""),
        (r"'${PATH} # \n\' # a note", r"${PATH} # \n\"),
        (r#""it's pa$sword9""#, "it's pa$sword9"),
        (r#""C:\Users\new""#, r"C:\Users\new"),
        ("'BEGIN\r\n\r\n# kept\r\nAbc=\r\nEND\r\n'", "BEGIN\n\n# kept\nAbc=\nEND\n"),
    ] {
        let (_file, context) = start(&format!("TIDES_A={written}\nTIDES_B=next"), |_| ());
        assert_eq!(context.variable("TIDES_A").as_deref(), Some(value));
        assert_eq!(context.variable("TIDES_B").as_deref(), Some("next"), "after {written}");
        assert_eq!(context.take_diagnostics(), [], "{written}");
    }
}

#[test]
fn an_ambiguous_value_is_reported_by_its_line_alone() {
    for (written, value) in [
        ("secret # a note", Some("secret")),
        ("secret${TIDES_FIRST}", Some("secret${TIDES_FIRST}")),
        ("\"$TIDES_FIRST/secret\"", Some("$TIDES_FIRST/secret")),
        (r"secret\$x", Some(r"secret\$x")),
        (r#""secret\n\"é\"""#, Some("secret\n\"é\"")),
        ("'secret\nTIDES_C=swallowed'", Some("secret\nTIDES_C=swallowed")),
        ("'secret", None),
        ("\"secret\"é", None),
        ("secret\rTIDES_C=3", None),
        ("secret\0", None),
    ] {
        let content = format!("TIDES_FIRST='a\nb'\nTIDES_A={written}\nTIDES_B='next'\n");
        let (_file, context) = start(&content, |_| ());
        assert_eq!(context.variable("TIDES_A").as_deref(), value);
        assert_eq!(context.variable("TIDES_B").as_deref(), Some("next"), "after {written}");
        let diagnostics = context.take_diagnostics();
        assert_eq!(diagnostics.iter().map(|one| one.line()).collect::<Vec<_>>(), [Some(3)]);
        assert!(!format!("{diagnostics:?}").contains("secret"));
    }
}

#[cfg(unix)]
#[test]
fn a_file_that_others_can_read_is_not_used() {
    use std::os::unix::fs::PermissionsExt;
    let share = |file: &NamedTempFile| {
        file.as_file().set_permissions(PermissionsExt::from_mode(0o644)).unwrap()
    };
    let (_file, context) = start("TIDES_A=one\n", share);
    assert_eq!(context.variable("TIDES_A"), None);
    assert!(context.take_diagnostics()[0].hint().unwrap().contains("chmod 600"));
}
