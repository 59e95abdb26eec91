//! The home's log on disk: one file of JSON lines that every process appends to, and the one before.
//!
//! A record is one write to a file in append mode, so records do not mix and writers need no lock.
//! A file is renamed only when it is full, which is how a process that has it open finds out.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use plugwright_support::create_private_folder;

use super::Record;

const FULL_BYTES: u64 = 2 << 20;
const CURRENT: &str = "activity.jsonl";
const PREVIOUS: &str = "activity.1.jsonl";

pub(crate) fn folder(home: &Path) -> PathBuf {
    home.join("state").join("logs")
}

/// Opens nothing until there is something to write.
pub(super) struct LogWriter {
    home: PathBuf,
    file: Mutex<Option<File>>,
}

impl LogWriter {
    pub(super) fn new(home: &Path) -> Self {
        Self { home: home.to_owned(), file: Mutex::default() }
    }

    pub(super) fn append(&self, record: &Record) -> io::Result<()> {
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        let mut slot = self.file.lock();
        let file = match slot.take() {
            Some(file) if !is_finished(&file)? => file,
            _ => self.open()?,
        };
        slot.insert(file).write_all(&line)
    }

    fn open(&self) -> io::Result<File> {
        let folder = folder(&self.home);
        let path = folder.join(CURRENT);
        let mut options = File::options();
        // Windows locks only a file that is open for reading or for more than appending.
        options.read(true).append(true).create(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = match options.open(&path) {
            // A command that installs nothing makes no home.
            Err(error) if error.kind() == ErrorKind::NotFound && self.home.is_dir() => {
                create_private_folder(&folder)?;
                options.open(&path)?
            }
            opened => opened?,
        };
        if !is_finished(&file)? {
            return Ok(file);
        }
        // Of several processes that find the file full, one renames it. The others write their
        // record to whichever file has the name, rather than wait.
        if file.try_lock().is_ok() && fs::metadata(&path)?.len() >= FULL_BYTES {
            fs::rename(&path, folder.join(PREVIOUS))?;
        }
        options.open(&path)
    }
}

/// Whether the file is full, or somebody has deleted it.
fn is_finished(file: &File) -> io::Result<bool> {
    let metadata = file.metadata()?;
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&metadata) == 0 {
        return Ok(true);
    }
    Ok(metadata.len() >= FULL_BYTES)
}

/// Reads the log, and then whatever is added to it.
pub(crate) struct LogReader {
    folder: PathBuf,
    file: Option<File>,
    /// What has been read and not yet returned.
    pending: Vec<u8>,
}

impl LogReader {
    pub(crate) fn open(home: &Path) -> io::Result<Self> {
        let folder = folder(home);
        let mut pending = Vec::new();
        if let Some(mut previous) = open_if_present(&folder.join(PREVIOUS))? {
            previous.read_to_end(&mut pending)?;
        }
        Ok(Self { file: open_if_present(&folder.join(CURRENT))?, folder, pending })
    }

    /// The records that have not been returned yet, oldest first. A line that is no record, as a
    /// full disk leaves one, is passed over.
    pub(crate) fn read(&mut self) -> io::Result<Vec<Record>> {
        let path = self.folder.join(CURRENT);
        if let Some(file) = &mut self.file {
            // A finished file is still the current one until a shorter one has its name. This is
            // asked before the last read, so that nothing written in between is missed.
            let is_replaced = is_finished(file)?
                && fs::metadata(&path).is_ok_and(|named| named.len() < FULL_BYTES);
            file.read_to_end(&mut self.pending)?;
            if is_replaced {
                self.file = None;
            }
        }
        if self.file.is_none() {
            self.file = open_if_present(&path)?;
            if let Some(file) = &mut self.file {
                file.read_to_end(&mut self.pending)?;
            }
        }
        let whole = self.pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let lines = self.pending[..whole].split(|byte| *byte == b'\n');
        let records = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        self.pending.drain(..whole);
        Ok(records)
    }
}

fn open_if_present(path: &Path) -> io::Result<Option<File>> {
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}
