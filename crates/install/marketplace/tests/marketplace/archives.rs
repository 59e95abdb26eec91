//! What is unpacked, and what is refused.

use plugwright_manifest::limits::{PACKAGE_BYTES, PACKAGE_FILES};
use plugwright_marketplace::*;
use serde_json::json;
use tar::EntryType;

use crate::support::*;

fn unpack(scratch: &Scratch, archive: &[u8]) -> Result<String, ArchiveError> {
    scratch.write("package.bin", archive);
    match scratch.fetch(&source(json!({"source": "archive", "url": "./package.bin"}))) {
        Ok(fetched) => Ok(files(&fetched.folder())),
        Err(FetchError::Archive { cause, .. }) => Err(cause),
        Err(other) => panic!("{other}"),
    }
}

fn every_format(members: &[&str]) -> [Vec<u8>; 3] {
    [zip(members), tar(members), gzip(&tar(members))]
}

#[test]
fn one_wrapper_folder_is_taken_off() {
    let scratch = Scratch::new();
    for (members, expected) in [
        (&["plugin.json", "a/b"][..], "a/b plugin.json"),
        (&["./tide-1.0/plugin.json", "./tide-1.0/a/b"], "a/b plugin.json"),
        (&["tide/plugin.json", "__MACOSX/tide/._plugin.json"], "plugin.json"),
        (&["a/b/plugin.json"], "b/plugin.json"),
        (&[".claude-plugin/marketplace.json"], ".claude-plugin/marketplace.json"),
        (&[".claude-plugin/plugin.json"], ".claude-plugin/plugin.json"),
        (&["skills/a/SKILL.md"], "skills/a/SKILL.md"),
        (&["skills/.codex-plugin/plugin.json"], ".codex-plugin/plugin.json"),
    ] {
        for archive in every_format(members) {
            assert_eq!(unpack(&scratch, &archive).as_deref(), Ok(expected), "{members:?}");
        }
    }
    assert_eq!(unpack(&scratch, &zip(&[r"a\b", "c"])).as_deref(), Ok("a/b c"));
}

#[cfg(unix)]
#[test]
fn modes_and_inner_links_survive() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    let mode = |path| scratch.path(path).metadata().unwrap().permissions().mode() & 0o7777;
    for archive in every_format(&["w/bin/go -> ../run", "w/run*", "w/log 10:30"]) {
        assert_eq!(unpack(&scratch, &archive).as_deref(), Ok("bin/go log 10:30 run"));
        assert_eq!((mode("out/run"), mode("out/log 10:30")), (0o755, 0o644));
        assert_eq!(scratch.read("out/bin/go"), "w/run*");
    }
    unpack(&scratch, &tar(&["a*", "b => a"])).unwrap();
    assert_eq!((scratch.read("out/b").as_str(), mode("out/b")), ("a*", 0o755));
}

#[test]
fn nothing_may_leave_the_package_or_be_ambiguous() {
    let scratch = Scratch::new();
    let absolute = scratch.path("escaped").to_string_lossy().into_owned();
    for (members, expected) in [
        (&["a", "../escaped"][..], "the path `../escaped`"),
        (&["a", &absolute], "it is absolute"),
        (&["a", "l -> ../escaped"], "the link `l`"),
        (&["a", &format!("l -> {absolute}")], "the link `l`"),
        (&["w/a", "w/l -> ../w/a"], "the link `w/l`"),
        (&["a", "d/top -> ..", "l -> d/top/../escaped"], "the link `l`"),
        (&["a", "l -> l"], "the link `l`"),
        (&["a", "l -> .", "l/b"], "`l` is more than one"),
        (&["a", "a/b"], "`a` is more than one"),
        (&["README", "readme"], "`README` and `readme` differ only in letter case"),
        (&["x", "É/a", "é/b"], "differ only in letter case"),
    ] {
        for archive in every_format(members) {
            let refusal = unpack(&scratch, &archive).unwrap_err().to_string();
            assert!(refusal.contains(expected), "{members:?}: {refusal}");
        }
    }
    assert!(matches!(
        unpack(&scratch, &tar(&["a", "b => ../package.bin"])),
        Err(ArchiveError::Path { .. })
    ));
    assert!(matches!(
        unpack(&scratch, tar_header("p", EntryType::Fifo, 0, "").as_bytes()),
        Err(ArchiveError::Special(_))
    ));
    assert_eq!(files(&scratch.path("")), "package.bin");
}

#[test]
fn limits_hold() {
    let scratch = Scratch::new();
    let huge = tar_header("a", EntryType::Regular, PACKAGE_BYTES + 1, "");
    assert_eq!(unpack(&scratch, &gzip(huge.as_bytes())), Err(ArchiveError::TooLarge));
    let many = tar_header("a", EntryType::Regular, 0, "").as_bytes().repeat(PACKAGE_FILES + 1);
    assert_eq!(unpack(&scratch, &many), Err(ArchiveError::TooManyFiles));
    assert_eq!(unpack(&scratch, &zip(&[&("a/".repeat(128) + "b")])), Err(ArchiveError::TooDeep));
    let long_name =
        [tar_header("n", EntryType::GNULongName, 2 << 20, "").as_bytes(), &vec![b'a'; 2 << 20][..]]
            .concat();
    assert!(unpack(&scratch, &long_name).unwrap_err().to_string().contains("header is too long"));
}

#[test]
fn a_zip_cannot_understate_a_size() {
    let mut archive = zip(&["a-long-name"]);
    let central = archive.windows(4).position(|mark| mark == b"PK\x01\x02").unwrap();
    archive[central + 24] = 1;
    assert!(matches!(unpack(&Scratch::new(), &archive), Err(ArchiveError::Damaged(_))));
}

#[test]
fn what_is_no_whole_archive_is_named() {
    let scratch = Scratch::new();
    assert_eq!(unpack(&scratch, b"<html>Sign in</html>"), Err(ArchiveError::UnknownFormat));
    assert_eq!(unpack(&scratch, &zip(&[])), Err(ArchiveError::Empty));
    let [zip, tar, gzip] = every_format(&["plugin.json"]);
    for cut in [&zip[..zip.len() / 2], &tar[..515], &gzip[..gzip.len() - 4]] {
        assert!(matches!(unpack(&scratch, cut), Err(ArchiveError::Damaged(_))));
    }
}

#[test]
fn a_folder_that_is_in_use_is_left_alone() {
    let scratch = Scratch::new();
    scratch.write("mine/notes", "");
    let archive = source(json!({"source": "archive", "url": "./absent.zip"}));
    let error =
        fetcher().fetch(&archive, &scratch.path(""), &scratch.path("mine"), &|_| {}).unwrap_err();
    assert!(matches!(error, FetchError::Disk { .. }), "{error}");
    assert_eq!(files(&scratch.path("")), "mine/notes");
}
