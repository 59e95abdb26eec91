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
    let said = context.take_diagnostics();
    assert_eq!(said[0].line(), Some(2));
    assert!(!format!("{said:?}").contains("secret"));
    assert_eq!(context.variable("TIDES_C").unwrap(), "three");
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
