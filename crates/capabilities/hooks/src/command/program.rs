//! What can be told about a program on the host without running it.

use std::io::Read;
use std::path::Path;

use plugwright_registry::{Diagnostic, ExtensionContext, Origin};

use crate::codes;
use crate::shell::POSIX_SHELLS;

const INTERPRETERS: &[&str] = &["python", "python3", "node", "bun", "ruby", "perl"];
const BUILTINS: &[&str] = &[
    ".", ":", "!", "[", "[[", "alias", "builtin", "cd", "command", "declare", "echo", "eval",
    "exec", "exit", "export", "false", "hash", "kill", "let", "printf", "pwd", "read", "return",
    "set", "shift", "source", "test", "time", "trap", "true", "type", "ulimit", "umask", "unset",
    "wait",
];

pub(super) fn is_builtin(program: &str) -> bool {
    BUILTINS.contains(&program)
}

/// Why the program cannot start or, if it is an interpreter, cannot find the plugin's script.
pub(super) fn obstacle(
    context: &ExtensionContext,
    origin: &Origin,
    program: &str,
    first_argument: Option<&str>,
) -> Option<Diagnostic> {
    let root = Path::new(&origin.root);
    if program.contains(std::path::is_separator) {
        let path = root.join(program);
        // A relative path that the plugin lacks may be the project's.
        let is_known = Path::new(program).is_absolute() || path.is_file();
        return if is_known { file_obstacle(&path) } else { None };
    }
    if which::which_in(program, context.host_variables().get_os("PATH"), root).is_err() {
        return unusable(
            format!("the program `{program}` is not on the PATH"),
            "install it and put it on the PATH",
        );
    }
    let is_interpreter = INTERPRETERS.contains(&program) || POSIX_SHELLS.contains(&program);
    let script = first_argument
        .map(Path::new)
        .filter(|script| is_interpreter && script.is_absolute() && script.starts_with(root))?;
    // Node finds `hook.js` when it is given `hook`.
    if script.extension().is_some() && !script.exists() { missing(script) } else { None }
}

fn file_obstacle(path: &Path) -> Option<Diagnostic> {
    // Windows adds the extension itself, and has no executable bit.
    if cfg!(windows) {
        return None;
    }
    let Ok(metadata) = path.metadata() else {
        return missing(path);
    };
    let shown = path.display();
    if !metadata.is_file() {
        return unusable(format!("`{shown}` is not a file"), "name the script itself");
    }
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o111 == 0 {
        return unusable(
            format!("`{shown}` is not executable"),
            "run `chmod +x` on it in the plugin's source, or start it through its interpreter",
        );
    }
    let mut start = Vec::new();
    std::fs::File::open(path).ok()?.take(256).read_to_end(&mut start).ok()?;
    let first_line = start.split(|byte| *byte == b'\n').next()?;
    if first_line.starts_with(b"#!") && first_line.ends_with(b"\r") {
        return unusable(
            format!("`{shown}` has CRLF line ends, so its `#!` line names no program"),
            "save it with LF line ends",
        );
    }
    None
}

fn missing(path: &Path) -> Option<Diagnostic> {
    unusable(
        format!("`{}` does not exist", path.display()),
        "correct the path, or install the plugin again",
    )
}

fn unusable(cause: String, hint: &str) -> Option<Diagnostic> {
    Some(Diagnostic::new(codes::HOOK_PROGRAM_UNUSABLE, cause).with_hint(hint))
}
