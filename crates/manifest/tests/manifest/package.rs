//! A package in memory, and short ways to read it and to check the result.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use plugwright_manifest::limits::DECLARATION_BYTES;
use plugwright_manifest::syntax::parse_json;
use plugwright_manifest::*;
use serde_json::{Value, json};

pub(crate) const CODEX: &str = ".codex-plugin/plugin.json";
pub(crate) const CLAUDE: &str = ".claude-plugin/plugin.json";
pub(crate) const CURSOR: &str = ".cursor-plugin/plugin.json";
pub(crate) const PORTABLE: &str = "plugin.json";
pub(crate) const SCHEMAS: &str = "https://agent-plugins.org/schemas/1.0.0";

#[derive(Default)]
pub(crate) struct Package {
    files: BTreeMap<String, Vec<u8>>,
    links: BTreeMap<String, String>,
    entry: Option<EntryManifest>,
    pub(crate) opened: Mutex<Vec<String>>,
    pub(crate) requests: Mutex<usize>,
}

/// A plugin named `p` whose manifest, at `path`, also has `fields`.
pub(crate) fn plugin(path: &str, fields: Value) -> Package {
    Package::default().manifest(path, fields)
}

pub(crate) fn ready<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => panic!("discovery waited for something other than its reader"),
    }
}

impl Package {
    pub(crate) fn file(mut self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.files.insert(path.to_owned(), content.as_ref().to_vec());
        self
    }

    pub(crate) fn json(self, path: &str, value: Value) -> Self {
        self.file(path, format!("{value:#}"))
    }

    pub(crate) fn manifest(self, path: &str, fields: Value) -> Self {
        let mut manifest = json!({"name": "p"});
        if path == PORTABLE {
            manifest["$schema"] = format!("{SCHEMAS}/plugin.schema.json").into();
        }
        manifest.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.json(path, manifest)
    }

    /// Adds a skill that is named after its folder.
    pub(crate) fn skill(self, folder: &str) -> Self {
        let name = folder.rsplit('/').next().unwrap();
        self.file(
            &format!("{folder}/SKILL.md"),
            format!("---\nname: {name}\ndescription: Does.\n---\n"),
        )
    }

    /// Adds a link to a folder. The target `..` lies outside the package.
    pub(crate) fn link(mut self, path: &str, target: &str) -> Self {
        self.links.insert(path.to_owned(), target.to_owned());
        self
    }

    pub(crate) fn entry(self, dialect: Dialect, at_root: bool, fields: Value) -> Self {
        let (node, _) = parse_json(&fields.to_string()).unwrap();
        Self { entry: Some(EntryManifest::from_node(dialect, at_root, &node)), ..self }
    }

    pub(crate) fn find(&self) -> Result<Option<FoundManifest>, Diagnostic> {
        ready(Discovery::new("folder").with_entry(self.entry.clone()).find_manifest(self))
    }

    pub(crate) fn found(&self) -> FoundManifest {
        self.find().unwrap().expect("a plugin")
    }

    pub(crate) fn load(&self) -> Declarations {
        ready(self.found().declarations(self, LoadScope::AllCapabilities))
    }

    /// Checks what loads, written as in [`contents`], and the code of every diagnostic.
    #[track_caller]
    pub(crate) fn check(&self, expected: &str, expected_codes: &str) -> Declarations {
        let loaded = self.load();
        let codes: Vec<_> = loaded.diagnostics.iter().map(Diagnostic::code).collect();
        assert_eq!(
            (contents(&loaded).as_str(), codes.join(" ").as_str()),
            (expected, expected_codes),
            "{:#?}",
            loaded.diagnostics
        );
        loaded
    }

    fn resolve(&self, path: &PackagePath) -> Result<PackagePath, ReadError> {
        path.parts().try_fold(PackagePath::ROOT, |folder, part| {
            let child = folder.child(part).unwrap();
            match self.links.get(child.as_str()) {
                Some(target) => PackagePath::parse(target).map_err(|_| ReadError::OutsideRoot),
                None => Ok(child),
            }
        })
    }

    fn listing(&self, folder: &PackagePath) -> Result<FolderListing, ReadError> {
        let real = self.resolve(folder)?;
        let prefix = if real.is_root() { String::new() } else { format!("{real}/") };
        let files = self
            .files
            .range(prefix.clone()..)
            .map_while(|(path, _)| Some((path.strip_prefix(&prefix)?, EntryKind::File)));
        let links = self
            .links
            .keys()
            .filter_map(|path| Some((path.strip_prefix(&prefix)?, EntryKind::Folder)));
        let entries = files.chain(links).map(|(rest, kind)| match rest.split_once('/') {
            Some((name, _)) => (name.to_owned(), EntryKind::Folder),
            None => (rest.to_owned(), kind),
        });
        Ok(FolderListing::new(real, BTreeMap::from_iter(entries).into_iter().collect()))
    }

    fn content(&self, file: &PackagePath) -> Result<Vec<u8>, ReadError> {
        self.opened.lock().unwrap().push(file.to_string());
        let bytes = self.files.get(self.resolve(file)?.as_str()).ok_or(ReadError::NotFound)?;
        if bytes.len() as u64 > DECLARATION_BYTES {
            Err(ReadError::TooLarge(DECLARATION_BYTES))
        } else {
            Ok(bytes.clone())
        }
    }
}

impl PackageReader for Package {
    async fn list(&self, folders: &[PackagePath]) -> Vec<Result<FolderListing, ReadError>> {
        *self.requests.lock().unwrap() += 1;
        folders.iter().map(|folder| self.listing(folder)).collect()
    }

    async fn read(&self, files: &[PackagePath]) -> Vec<Result<Vec<u8>, ReadError>> {
        *self.requests.lock().unwrap() += 1;
        files.iter().map(|file| self.content(file)).collect()
    }
}

/// Skills by name, then `agent=`, `mcp=`, `app=` and `hook=` words.
pub(crate) fn contents(loaded: &Declarations) -> String {
    let handlers = loaded.hooks.iter().flat_map(|file| &file.handlers);
    let words = (loaded.skills.iter().map(|skill| skill.name.clone()))
        .chain(loaded.agents.iter().map(|agent| format!("agent={}", agent.name)))
        .chain(loaded.mcp_servers.iter().map(|server| format!("mcp={}", server.name)))
        .chain(loaded.apps.iter().map(|app| format!("app={}", app.connector_id)))
        .chain(handlers.map(|handler| format!("hook={}", handler.event)));
    words.collect::<Vec<_>>().join(" ")
}

/// A bare event map with one handler.
pub(crate) fn hook(event: &str) -> Value {
    json!({event: [{"hooks": [{"type": "command", "command": "true"}]}]})
}

/// A bare map with one server.
pub(crate) fn server(name: &str) -> Value {
    json!({name: {"command": "node"}})
}
