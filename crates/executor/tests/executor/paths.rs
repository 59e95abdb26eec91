use plugwright_executor::EnvironmentPath;
use plugwright_executor::PathStyle::{Posix, Windows};
use plugwright_manifest::PackagePath;

#[test]
fn paths_resolve_by_their_own_convention() {
    for (style, folder, text, expected) in [
        (Posix, "/srv", "a/./b//", Some("/srv/a/b")),
        (Posix, "/srv", "../../etc", Some("/etc")),
        (Posix, "/srv", r"C:\x", Some(r"/srv/C:\x")),
        (Posix, "/srv", "a\0", None),
        (Windows, r"C:\srv", r"a/b\..\c", Some(r"C:\srv\a\c")),
        (Windows, r"C:\srv", "/top", Some(r"C:\top")),
        (Windows, r"C:\srv", "d:/x/", Some(r"D:\x")),
        (Windows, r"C:\srv", r"\\?\C:\x", Some(r"C:\x")),
        (Windows, r"C:\srv", r"\\box\share\a\..\..\b", Some(r"\\box\share\b")),
        (Windows, r"C:\srv", r"\\?\UNC\box\share\a", Some(r"\\box\share\a")),
        (Windows, r"C:\srv", "D:x", None),
        (Windows, r"C:\srv", r"\\.\pipe\x", None),
    ] {
        let resolved = EnvironmentPath::parse(style, folder).unwrap().resolve(text).ok();
        assert_eq!(resolved.as_ref().map(EnvironmentPath::as_str), expected, "{text}");
    }
}

#[test]
fn containment_goes_by_components() {
    for (style, root, path, expected) in [
        (Posix, "/p", "/p/a/b", Some("a/b")),
        (Posix, "/", "/a", Some("a")),
        (Posix, "/p", "/p-evil/a", None),
        (Posix, "/p", "/p/../q", None),
        (Posix, "/p", "/P/a", None),
        (Windows, r"C:\p", r"c:\P\A", Some("A")),
        (Windows, r"C:\p", r"D:\p\a", None),
    ] {
        let parse = |text| EnvironmentPath::parse(style, text).unwrap();
        let rest = parse(path).below(&parse(root));
        assert_eq!(rest.as_ref().map(PackagePath::as_str), expected, "{path}");
    }
}

#[test]
fn a_name_that_means_something_else_on_windows_is_not_joined() {
    let root = EnvironmentPath::parse(Windows, r"C:\p").unwrap();
    for name in [r"..\x", "a:stream", ".. "] {
        assert_eq!(PackagePath::ROOT.child(name).and_then(|path| root.join(&path)), None, "{name}");
    }
}
