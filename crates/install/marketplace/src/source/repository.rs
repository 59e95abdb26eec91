//! A repository, ref and folder, from a shorthand or from the address that a browser shows.

use percent_encoding::percent_decode_str;
use plugwright_manifest::PackagePath;
use url::Url;

use super::{SourceError, folder_described_by};
use crate::{GitRevision, GitSource};

const GITHUB: &str = "github.com";
const BITBUCKET: &str = "bitbucket.org";
/// Each possible length of a branch's name may cost a request.
const MAX_REF_PARTS: usize = 8;

/// The prefixes of npm and `npx skills`, and what each stands for.
const HOST_PREFIXES: &[(&str, &str)] =
    &[("github:", "https://github.com/"), ("gitlab:", "https://gitlab.com/")];

/// The text in a form that git knows, if it is in one that only another installer does.
pub(super) fn without_prefix(text: &str) -> String {
    // To git, `github:owner/repo.git` is a repository on the SSH host of that name.
    let is_ssh_alias = text.split('#').next().is_some_and(|address| address.ends_with(".git"));
    for (prefix, address) in HOST_PREFIXES {
        if let Some(path) = text.strip_prefix(prefix)
            && !is_ssh_alias
        {
            return format!("{address}{path}");
        }
    }
    text.strip_prefix("git+").filter(|rest| rest.contains("://")).unwrap_or(text).to_owned()
}

/// Reads `owner/repo[/folder][@ref]`, `host.example/path` or a git address, each with an optional
/// `#ref`.
pub(super) fn written(text: &str) -> Result<GitSource, SourceError> {
    // Copilot CLI writes a folder as `owner/repo:folder`. No address has a slash before its colon.
    let text = &match text.split_once(':') {
        Some((name, folder)) if name.matches('/').count() == 1 => format!("{name}/{folder}"),
        _ => text.to_owned(),
    };
    let shorthand_ref =
        || text.split_once('@').filter(|(name, _)| name.contains('/') && !name.contains(':'));
    let (address, reference) = text.split_once('#').or_else(shorthand_ref).unzip();
    let address = address.unwrap_or(text);
    let revision = reference.map_or(Ok(GitRevision::Default), str::parse)?;
    let github_path = address.strip_prefix("https://github.com/");
    if address.contains(':') && github_path.is_none() {
        return Ok(GitSource::new(address, revision)?);
    }
    let parts: Vec<_> = github_path.unwrap_or(address).splitn(3, '/').collect();
    match parts[..] {
        [owner, name, folder] => {
            let repository = GitSource::new(&format!("{owner}/{name}"), revision)?;
            Ok(repository.with_folder(folder_in_repository(folder)?))
        }
        _ => Ok(GitSource::new(address, revision)?),
    }
}

/// Whether the address is that of a repository's own page on GitHub, whatever its name ends in.
pub(super) fn is_github_repository(url: &Url) -> bool {
    url.host_str() == Some(GITHUB) && url.path().trim_matches('/').split('/').count() == 2
}

/// What the page of a branch, folder or file may mean, the shortest ref first. It is empty for any
/// other address.
///
/// A branch's name may have slashes, so only the repository knows where the folder begins.
pub(super) fn on_page(url: &Url) -> Result<Vec<GitSource>, SourceError> {
    let parts: Vec<_> = url.path().split('/').filter(|part| !part.is_empty()).collect();
    if matches!(parts[..], [.., "_git", _]) && url.query().is_some() {
        return Ok(vec![on_azure_page(url)?]);
    }
    let Some((repository, rest)) = split_page(url, &parts) else { return Ok(Vec::new()) };
    let mut address = url.clone();
    address.set_path(&repository.join("/"));
    address.set_query(None);
    address.set_fragment(None);
    let rest: Vec<_> =
        rest.iter().map(|part| percent_decode_str(part).decode_utf8_lossy()).collect();
    let mut sources = Vec::new();
    for length in 1..=rest.len().min(MAX_REF_PARTS) {
        let (reference, folder) = rest.split_at(length);
        let revision = match reference.join("/").parse() {
            Ok(revision) => revision,
            Err(error) if sources.is_empty() => return Err(SourceError::Git(error)),
            // A folder's name may have characters that no ref has.
            Err(_) => break,
        };
        let source = GitSource::new(address.as_str(), revision)?;
        sources.push(source.with_folder(folder_in_repository(&folder.join("/"))?));
    }
    Ok(sources)
}

/// Azure DevOps names the folder and the ref in the query, as in `?path=/skills&version=GBmain`.
fn on_azure_page(url: &Url) -> Result<GitSource, SourceError> {
    let value = |name: &str| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value);
    let version = value("version").unwrap_or_default();
    // The first two letters say whether it is a branch, a tag or a commit.
    let reference = ["GB", "GT", "GC"].iter().find_map(|kind| version.strip_prefix(kind));
    let revision = reference.map_or(Ok(GitRevision::Default), str::parse)?;
    let folder = value("path").unwrap_or_default();
    let mut address = url.clone();
    address.set_query(None);
    address.set_fragment(None);
    let source = GitSource::new(address.as_str(), revision)?;
    Ok(source.with_folder(folder_in_repository(folder.trim_start_matches('/'))?))
}

/// Divides a page's path into the repository, and the ref with what follows it.
fn split_page<'a>(url: &Url, parts: &'a [&'a str]) -> Option<(&'a [&'a str], &'a [&'a str])> {
    // GitLab's groups nest, so it marks the end of the repository's path.
    if let Some(mark) = parts.windows(2).position(|pair| matches!(pair, ["-", "tree" | "blob"])) {
        return Some((&parts[..mark], &parts[mark + 2..]));
    }
    let is_github = url.host_str() == Some(GITHUB);
    let names_file = url.path().ends_with(".git") || url.path().ends_with(".json");
    match parts {
        _ if names_file && !is_github => None,
        [_, _, "tree" | "blob" | "commit", rest @ ..]
        | [_, _, "releases", "tag", rest @ ..]
        // Gitea and Forgejo.
        | [_, _, "src", "branch" | "tag" | "commit", rest @ ..] => Some((&parts[..2], rest)),
        [_, _, "src", rest @ ..] if url.host_str() == Some(BITBUCKET) => Some((&parts[..2], rest)),
        _ => None,
    }
}

fn folder_in_repository(written: &str) -> Result<PackagePath, SourceError> {
    let path = PackagePath::parse(written)
        .map_err(|cause| SourceError::Folder { path: written.to_owned(), cause })?;
    let folder = folder_described_by(path.as_str().as_ref()).to_string_lossy();
    Ok(PackagePath::parse(&folder).unwrap_or(path.clone()))
}
