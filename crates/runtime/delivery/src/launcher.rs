//! How an agent's settings start Plugwright.

/// The program and the home that an entry names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launcher {
    /// The program's path, or its bare name where the `PATH` is to find it.
    pub program: String,
    /// The home. It is named where it can be, because agents give their servers few variables.
    pub home: Option<String>,
}

impl Launcher {
    /// For a file that is committed, and so must work on every teammate's machine.
    pub fn portable() -> Self {
        Self { program: "plugwright".to_owned(), home: None }
    }

    /// The program, these arguments and the home.
    pub fn words(&self, arguments: &[&str]) -> Vec<String> {
        let mut words = vec![self.program.clone()];
        words.extend(arguments.iter().map(|&argument| argument.to_owned()));
        if let Some(home) = &self.home {
            words.extend(["--home".to_owned(), home.clone()]);
        }
        words
    }

    /// The same [`words`](Self::words), quoted for a POSIX shell.
    pub fn command_line(&self, arguments: &[&str]) -> String {
        // Only a NUL byte cannot be quoted, and no path or name has one.
        shlex::try_join(self.words(arguments).iter().map(String::as_str)).unwrap_or_default()
    }
}
