//! `cargo xtask boundaries`: which crate may depend on which.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::process::{self, cargo};

/// Each folder under `crates/`, and the folders that it may use. `*` stands for any rest.
const MAY_USE: &[(&str, &[&str])] = &[
    ("manifest", &[]),
    ("executor", &["manifest"]),
    ("install/marketplace", &["manifest"]),
    ("install/store", &["manifest"]),
    ("install/outcome", &["manifest"]),
    ("install/loaders", &["manifest", "install/outcome"]),
    ("install/manager", &["manifest", "install/*"]),
    ("bridge/registry", &["manifest"]),
    ("bridge/executor-contributors", &["manifest", "executor", "bridge/registry"]),
    ("bridge/install-contributors", &["manifest", "install/*", "bridge/registry"]),
    ("search", &[]),
    ("turn", &["manifest", "bridge/registry", "search"]),
    ("shared/sandbox", &["manifest", "bridge/registry", "shared/support"]),
    ("shared/embeddings", &["manifest", "search", "shared/support"]),
    ("shared/*", &["manifest"]),
    ("capabilities/*", &["manifest", "bridge/registry", "search", "shared/*"]),
    ("runtime/agent", &["manifest", "bridge/registry", "turn", "capabilities/agents"]),
    (
        "runtime/host",
        &[
            "manifest",
            "executor",
            "install/*",
            "bridge/*",
            "search",
            "turn",
            "shared/*",
            "capabilities/*",
            "runtime/agent",
        ],
    ),
    (
        "runtime/gateway",
        &[
            "manifest",
            "install/manager",
            "bridge/registry",
            "turn",
            "shared/*",
            "capabilities/mcp",
            "capabilities/skills",
            "runtime/host",
        ],
    ),
    (
        "runtime/delivery",
        &["manifest", "install/*", "bridge/registry", "shared/*", "capabilities/hooks"],
    ),
    (
        "authoring",
        &[
            "manifest",
            "executor",
            "install/*",
            "bridge/*",
            "shared/*",
            "capabilities/mcp",
            "capabilities/services",
        ],
    ),
    ("plugwright", &["*"]),
    ("cli", &["plugwright", "shared/support"]),
];
/// Crates that a host can embed without an async runtime or an HTTP client.
const LIGHT: &[&str] = &["manifest", "install/outcome", "install/loaders", "install/store"];
const ASYNC_RUNTIMES: &[&str] = &[
    "actix-rt",
    "async-executor",
    "async-global-executor",
    "async-io",
    "async-std",
    "compio",
    "futures-executor",
    "glommio",
    "monoio",
    "smol",
    "tokio",
];
const HTTP_CLIENTS: &[&str] =
    &["attohttpc", "awc", "curl", "hyper", "isahc", "minreq", "reqwest", "surf", "ureq"];

#[derive(Deserialize)]
struct Metadata {
    workspace_root: PathBuf,
    workspace_members: HashSet<String>,
    packages: Vec<Package>,
    resolve: Resolve,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    manifest_path: PathBuf,
}

#[derive(Deserialize)]
struct Resolve {
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    id: String,
    deps: Vec<Edge>,
}

#[derive(Deserialize)]
struct Edge {
    pkg: String,
    dep_kinds: Vec<EdgeKind>,
}

#[derive(Deserialize)]
struct EdgeKind {
    kind: Option<String>,
}

/// A package of the dependency graph.
struct Crate<'a> {
    name: &'a str,
    is_member: bool,
    /// Its folder below `crates/`, if it lies there.
    folder: Option<String>,
    edges: &'a [Edge],
}

type Graph<'a> = HashMap<&'a str, Crate<'a>>;

pub(crate) fn run() -> Result<()> {
    let json = process::read(&mut cargo(&["metadata", "--format-version=1", "--all-features"]))?;
    let metadata = serde_json::from_str(&json).context("cannot read `cargo metadata`")?;
    let mut violations = violations(&metadata);
    violations.extend(crate::packages::violations()?);
    ensure!(violations.is_empty(), "crate boundaries are broken:\n  {}", violations.join("\n  "));
    println!("crate boundaries hold");
    Ok(())
}

fn violations(metadata: &Metadata) -> Vec<String> {
    let graph = graph(metadata);
    let mut found = Vec::new();
    for user in graph.values() {
        let Some(folder) = &user.folder else { continue };
        let Some((_, allowed)) = MAY_USE.iter().find(|(pattern, _)| matches(pattern, folder))
        else {
            found.push(format!("`crates/{folder}` has no rule in xtask/src/boundaries.rs"));
            continue;
        };
        let is_allowed = |folder: &str| allowed.iter().any(|pattern| matches(pattern, folder));
        for used in user.edges.iter().filter_map(|edge| graph.get(edge.pkg.as_str())) {
            if used.is_member
                && used.name != user.name
                && !used.folder.as_deref().is_some_and(is_allowed)
            {
                found.push(format!("`{}` may not use `{}`", user.name, used.name));
            }
        }
        if LIGHT.contains(&folder.as_str()) {
            found.extend(heavy_dependencies(&graph, user));
        }
    }
    found.sort();
    found
}

fn graph(metadata: &Metadata) -> Graph<'_> {
    let crates = metadata.workspace_root.join("crates");
    let edges: HashMap<_, _> =
        metadata.resolve.nodes.iter().map(|node| (&node.id, node.deps.as_slice())).collect();
    let mut graph = Graph::new();
    for Package { id, name, manifest_path } in &metadata.packages {
        let is_member = metadata.workspace_members.contains(id);
        let folder = if is_member { folder_below(&crates, manifest_path) } else { None };
        let edges = edges.get(id).copied().unwrap_or_default();
        graph.insert(id, Crate { name, is_member, folder, edges });
    }
    graph
}

fn folder_below(crates: &Path, manifest: &Path) -> Option<String> {
    let parts = manifest.parent()?.strip_prefix(crates).ok()?.iter();
    Some(parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"))
}

fn matches(pattern: &str, folder: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == folder, |prefix| folder.starts_with(prefix))
}

/// The shortest chain to each runtime or client. Dev-dependencies never reach a host.
fn heavy_dependencies(graph: &Graph<'_>, light: &Crate<'_>) -> Vec<String> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut queue = VecDeque::from([(light, light.name.to_owned())]);
    while let Some((current, chain)) = queue.pop_front() {
        if ASYNC_RUNTIMES.contains(&current.name) {
            found.push(format!("`{}` pulls in an async runtime: {chain}", light.name));
        } else if HTTP_CLIENTS.contains(&current.name) {
            found.push(format!("`{}` pulls in an HTTP client: {chain}", light.name));
        } else {
            for edge in current.edges {
                if edge.dep_kinds.iter().any(|edge| edge.kind.as_deref() != Some("dev"))
                    && seen.insert(&edge.pkg)
                    && let Some(next) = graph.get(edge.pkg.as_str())
                {
                    queue.push_back((next, format!("{chain} -> {}", next.name)));
                }
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::json;

    /// Checks edges written `user > used` or `user dev used`. A name with a `+` is third-party;
    /// any other is a folder under `crates/`.
    fn check(edges: &[&str]) -> Vec<String> {
        let edges: Vec<Vec<_>> = edges.iter().map(|edge| edge.split(' ').collect()).collect();
        let ids: BTreeSet<_> = edges.iter().flat_map(|edge| [edge[0], edge[2]]).collect();
        let package = |id: &&str| {
            let manifest = format!("/w/crates/{id}/Cargo.toml");
            json!({"id": id, "name": id.trim_start_matches('+'), "manifest_path": manifest})
        };
        let node = |id: &&str| {
            let deps = edges.iter().filter(|edge| edge[0] == *id).map(|edge| {
                json!({"pkg": edge[2], "dep_kinds": [{"kind": (edge[1] == "dev").then_some("dev")}]})
            });
            json!({"id": id, "deps": Vec::from_iter(deps)})
        };
        let metadata = json!({
            "workspace_root": "/w",
            "workspace_members": Vec::from_iter(ids.iter().filter(|id| !id.starts_with('+'))),
            "packages": Vec::from_iter(ids.iter().map(package)),
            "resolve": {"nodes": Vec::from_iter(ids.iter().map(node))},
        });
        super::violations(&serde_json::from_value(metadata).unwrap())
    }

    #[test]
    fn the_intended_layers_pass() {
        let found = check(&[
            "cli > plugwright",
            "plugwright > executor",
            "plugwright > install/manager",
            "install/manager > install/loaders",
            "install/loaders > install/outcome",
            "install/marketplace > +reqwest",
            "bridge/install-contributors > install/manager",
            "capabilities/anything > search",
            "executor > +tokio",
            "manifest dev +tokio",
        ]);
        assert_eq!(found, [""; 0]);
    }

    #[test]
    fn crossing_a_boundary_fails() {
        for (user, kind, used) in [
            ("executor", ">", "install/store"),
            ("install/manager", ">", "executor"),
            ("install/manager", "dev", "executor"),
            ("bridge/executor-contributors", ">", "install/outcome"),
            ("capabilities/skills", ">", "capabilities/mcp"),
            ("install/store", ">", "install/marketplace"),
            ("search", ">", "manifest"),
            ("runtime/agent", ">", "install/manager"),
            ("runtime/agent", ">", "executor"),
            ("install/store", ">", "shared/support"),
            ("cli", ">", "manifest"),
        ] {
            let found = check(&[&format!("{user} {kind} {used}")]);
            assert_eq!(found, [format!("`{user}` may not use `{used}`")]);
        }
    }

    #[test]
    fn a_crate_without_a_rule_fails() {
        let found = check(&["extras > manifest"]);
        assert_eq!(found, ["`crates/extras` has no rule in xtask/src/boundaries.rs"]);
    }

    #[test]
    fn light_crates_are_checked_through_their_dependencies() {
        assert_eq!(
            check(&["install/store > +files", "+files > +tokio", "manifest > +ureq"]),
            [
                "`install/store` pulls in an async runtime: install/store -> files -> tokio",
                "`manifest` pulls in an HTTP client: manifest -> ureq",
            ]
        );
    }
}
