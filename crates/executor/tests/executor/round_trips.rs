//! What a distant root costs, counted on a paused clock.

use std::time::Duration;

use async_trait::async_trait;
use plugwright_executor::{
    Answers, EnvironmentError, EnvironmentPath, ExecutorFileSystem, FileMetadata, MemoryFileSystem,
    PathStyle,
};
use plugwright_manifest::EntryKind;
use tokio::time::{Instant, sleep};

use super::*;

const TRIP: Duration = Duration::from_secs(1);

struct Distant(MemoryFileSystem);

#[async_trait]
impl ExecutorFileSystem for Distant {
    async fn working_folder(&self) -> Result<EnvironmentPath, EnvironmentError> {
        self.0.working_folder().await
    }

    async fn metadata(&self, paths: &[EnvironmentPath]) -> Answers<FileMetadata> {
        sleep(TRIP).await;
        self.0.metadata(paths).await
    }

    async fn canonicalize(&self, paths: &[EnvironmentPath]) -> Answers<EnvironmentPath> {
        sleep(TRIP).await;
        self.0.canonicalize(paths).await
    }

    async fn list(&self, folders: &[EnvironmentPath]) -> Answers<Vec<(String, EntryKind)>> {
        sleep(TRIP).await;
        self.0.list(folders).await
    }

    async fn read(&self, files: &[EnvironmentPath], limit: u64) -> Answers<Vec<u8>> {
        sleep(TRIP).await;
        self.0.read(files, limit).await
    }

    fn is_distant(&self) -> bool {
        true
    }

    async fn walk(
        &self,
        folder: &EnvironmentPath,
        _: usize,
    ) -> Result<Vec<(EnvironmentPath, EntryKind)>, EnvironmentError> {
        sleep(TRIP).await;
        let (mut found, mut folders) = (Vec::new(), vec![folder.clone()]);
        while let Some(folder) = folders.pop() {
            for (name, kind) in self.0.list(std::slice::from_ref(&folder)).await?.remove(0).unwrap()
            {
                let path = folder.resolve(&name)?;
                folders.extend((kind == EntryKind::Folder).then(|| path.clone()));
                found.push((path, kind));
            }
        }
        Ok(found)
    }
}

#[tokio::test(start_paused = true)]
async fn neither_more_skills_nor_deeper_folders_cost_more_trips() {
    for (count, folder) in [(1, "skills"), (100, "skills/a/b/c/d")] {
        let files = MemoryFileSystem::new(PathStyle::Posix);
        files.write("/p/.codex-plugin/plugin.json", r#"{"name": "p"}"#).unwrap();
        files.write("/p/.mcp.json", r#"{"mcpServers": {"s": {"command": "s"}}}"#).unwrap();
        files.write("/p/hooks/hooks.json", r#"{"hooks": {}}"#).unwrap();
        for number in 0..count {
            files.write(&format!("/p/{folder}/s{number}/SKILL.md"), SKILL).unwrap();
            files
                .write(&format!("/p/{folder}/s{number}/agents/openai.yaml"), "policy: {}")
                .unwrap();
        }
        let start = Instant::now();
        let read =
            provider(Environment::from_file_system(Distant(files))).read(&in_box("/p")).await;
        assert_eq!(
            (read.unwrap().declarations.skills.len(), start.elapsed().as_secs()),
            (count, 6)
        );
    }
}
