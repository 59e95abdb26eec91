//! How many packages a choice of the facade's features brings, as part of `cargo xtask boundaries`.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::process::{self, cargo};

/// Other systems have other packages, so one is named to give the same count everywhere.
const TARGET: &str = "x86_64-unknown-linux-gnu";
const NETWORK: &[&str] = &["axum", "hyper", "oauth2", "reqwest", "rustls"];

struct Budget {
    features: &'static str,
    /// The count in `docs/features.md`, and a little room for updates of the lock file.
    max_packages: usize,
    without: &'static [&'static [&'static str]],
}

const BUDGETS: &[Budget] = &[
    Budget { features: "mcp,turn", max_packages: 138, without: &[NETWORK] },
    Budget { features: "install-local", max_packages: 128, without: &[NETWORK] },
    Budget {
        features: "host-core,skills",
        max_packages: 160,
        without: &[NETWORK, &["jsonschema", "landlock", "plugwright-hooks", "rmcp"]],
    },
    Budget { features: "host-core,mcp", max_packages: 170, without: &[NETWORK] },
];

pub(crate) fn violations() -> Result<Vec<String>> {
    let mut found = Vec::new();
    for budget in BUDGETS {
        let mut tree = cargo(&["tree", "--package", "plugwright", "--no-default-features"]);
        tree.args(["--features", budget.features, "--target", TARGET]);
        found.extend(budget.check(&process::read(tree.args(["--edges=normal", "--prefix=none"]))?));
    }
    Ok(found)
}

impl Budget {
    /// `tree` has a line such as `serde v1.0.0 (*)` for each use of a package.
    fn check(&self, tree: &str) -> Vec<String> {
        let Self { features, max_packages, without } = self;
        let packages: BTreeSet<_> =
            tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
        let mut found = Vec::new();
        if packages.len() > *max_packages {
            let count = packages.len();
            found.push(format!("[{features}] has {count} packages, over its {max_packages}"));
        }
        for name in without.concat() {
            if packages.iter().any(|package| package.split(' ').next() == Some(name)) {
                found.push(format!("[{features}] pulls in `{name}`"));
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::{Budget, NETWORK};

    #[test]
    fn a_package_counts_once_and_a_forbidden_one_is_named() {
        let budget = Budget { features: "mcp", max_packages: 2, without: &[NETWORK] };
        assert_eq!(budget.check("a v1\nhyper-util v1\na v1 (*)\n"), [""; 0]);
        assert_eq!(
            budget.check("a v1\na v2\nhyper v1\n"),
            ["[mcp] has 3 packages, over its 2", "[mcp] pulls in `hyper`"]
        );
    }
}
