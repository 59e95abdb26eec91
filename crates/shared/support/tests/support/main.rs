//! The shared plumbing, through its public interface.

#[cfg(feature = "http")]
mod http;

use std::fs;
use std::io::ErrorKind;

use plugwright_support::{AtomicWrite, OutputTail, Redactor};

fn redactor(secrets: &[&str]) -> Redactor {
    let mut redactor = Redactor::default();
    for secret in secrets {
        redactor.add(secret);
    }
    redactor
}

#[test]
fn a_secret_is_masked_in_every_form() {
    let redactor = redactor(&["a/b \"c\"", "line one\r\nline two", "key1", "key1-long", "on"]);
    for (text, expected) in [
        (r#"plain a/b "c""#, "plain ***"),
        (r#"{"k":"a/b \"c\""}"#, r#"{"k":"***"}"#),
        (r#"{"k":"a\/b \"c\""}"#, r#"{"k":"***"}"#),
        ("?k=a%2Fb+%22c%22", "?k=***"),
        ("/a%2Fb%20%22c%22", "/***"),
        ("bad line two", "bad ***"),
        ("key1-long", "***"),
        ("https://user:word@host.example/", "https://***@host.example/"),
        ("turned on", "turned on"),
    ] {
        assert_eq!(redactor.redact(text), expected);
    }
}

#[test]
fn a_known_secret_is_masked_however_short() {
    let mut redactor = Redactor::default();
    redactor.add_any_length("");
    redactor.add_any_length("42");
    assert_eq!(redactor.redact("pin 42"), "pin ***");
}

#[tokio::test]
async fn the_tail_is_redacted_before_it_is_cut() {
    let tail = OutputTail::default();
    let output = format!("{}\nfailed with  a-long-secret\n", "x".repeat(100_000));
    tail.clone().read_from(output.as_bytes()).await;
    assert_eq!(tail.unredacted().len(), 32 << 10);
    assert_eq!(tail.excerpt(&redactor(&["a-long-secret"]), 7), "…with ***");
}

#[test]
fn create_new_leaves_a_taken_name_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/file");
    AtomicWrite::PRIVATE.create_new(&path, b"first").unwrap();
    let taken = AtomicWrite::PRIVATE.create_new(&path, b"second").unwrap_err();
    assert_eq!(taken.kind(), ErrorKind::AlreadyExists);
    assert_eq!(fs::read(&path).unwrap(), b"first");
    assert_eq!(fs::read_dir(folder.path().join("new")).unwrap().count(), 1);

    let under_a_file = AtomicWrite::PRIVATE.create_new(&path.join("inner"), b"").unwrap_err();
    assert_ne!(under_a_file.kind(), ErrorKind::AlreadyExists);
}

#[cfg(unix)]
#[test]
fn only_a_document_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    for (write, mode) in
        [(AtomicWrite::DOCUMENT, 0o664), (AtomicWrite::PRIVATE, 0o600), (AtomicWrite::CACHE, 0o600)]
    {
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o664)).unwrap();
        write.replace(&path, b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
    }
}
