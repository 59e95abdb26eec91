//! What reading one package may cost, however many files it has.

use crate::diagnostic::DiagnosticLimit;
use crate::syntax::split_front_matter;
use crate::{Diagnostic, codes};

/// Bytes in all files that are read. The body of a skill is cheap, since it is not parsed.
const MAX_READ_BYTES: usize = 256 << 20;
/// Bytes of JSON and YAML, front matter included.
const MAX_PARSED_BYTES: usize = 16 << 20;
const MAX_DIAGNOSTICS_PER_CODE: usize = 1_000;

pub(super) struct Budget {
    pub(super) read_bytes: usize,
    pub(super) parsed_bytes: usize,
    pub(super) diagnostics: DiagnosticLimit,
}

impl Budget {
    pub(super) fn new() -> Self {
        let diagnostics = DiagnosticLimit::new(MAX_DIAGNOSTICS_PER_CODE);
        Self { read_bytes: 0, parsed_bytes: 0, diagnostics }
    }

    pub(super) fn count_front_matter(&mut self, markdown: &str) {
        let yaml = split_front_matter(markdown).ok().and_then(|file| file.yaml);
        self.parsed_bytes += yaml.map_or(0, str::len);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.read_bytes >= MAX_READ_BYTES || self.parsed_bytes >= MAX_PARSED_BYTES
    }

    /// The diagnostic for the first file of a component that is left unread.
    pub(super) fn refusal(file: &str) -> Diagnostic {
        let message = format!(
            "`{file}` and later files of its kind are not read: the package's declarations are \
             over the limit of {} MiB, or {} MiB of JSON and YAML",
            MAX_READ_BYTES >> 20,
            MAX_PARSED_BYTES >> 20
        );
        Diagnostic::new(codes::FILE_UNREADABLE, message)
            .in_file(file)
            .with_hint("divide the plugin into smaller ones")
    }
}
