//! Random sequences of commands, against a simple model of what must be active.

use std::collections::{BTreeMap, BTreeSet};

use plugwright_tests::{Sandbox, sandbox};

use super::support::{Person, mark_of, release, with_folder_market};

const PLUGINS: [&str; 2] = ["p", "q"];
/// The first is no project.
const FOLDERS: [&str; 3] = ["", "a", "b"];
const STEPS: usize = 90;

/// What is known of one plugin. Its releases are numbered.
#[derive(Debug, Default)]
struct Model {
    offered: u8,
    active: Option<u8>,
    previous: Option<u8>,
    is_disabled: bool,
    /// By project: the release, and whether it is turned off there.
    pins: BTreeMap<&'static str, (u8, bool)>,
    /// By project: the release that it had before its pin last changed or was dropped.
    previous_pins: BTreeMap<&'static str, u8>,
    trusted: BTreeSet<u8>,
}

impl Model {
    /// The release in use, and whether it is turned off.
    fn in_use(&self, folder: &str) -> Option<(u8, bool)> {
        self.pins.get(folder).copied().or(self.active.map(|active| (active, self.is_disabled)))
    }

    fn may_move(&mut self, from: Option<u8>, to: u8, trusts: bool) -> bool {
        self.trusted.extend(trusts.then_some(to));
        self.trusted.contains(&to) || from.is_none_or(|from| !self.trusted.contains(&from))
    }

    fn activate(&mut self, to: u8, trusts: bool) -> bool {
        let may = self.may_move(self.active, to, trusts);
        if may && self.active != Some(to) {
            self.previous = self.active.replace(to);
        }
        may
    }

    fn pin(&mut self, folder: &'static str, is_disabled: bool, trusts: bool) -> bool {
        let may = self.may_move(self.in_use(folder).map(|(from, _)| from), self.offered, trusts);
        if may
            && let Some((old, _)) = self.pins.insert(folder, (self.offered, is_disabled))
            && old != self.offered
        {
            self.previous_pins.insert(folder, old);
        }
        may
    }

    /// Says whether the command must succeed.
    fn apply(&mut self, verb: &str, folder: &'static str, trusts: bool) -> bool {
        match (verb, self.pins.get(folder).copied(), self.active) {
            ("add", ..) => {
                let done = self.activate(self.offered, trusts);
                self.is_disabled &= !done;
                done
            }
            ("add --project", ..) => self.pin(folder, false, trusts),
            ("update", Some((_, is_disabled)), _) => self.pin(folder, is_disabled, trusts),
            ("update", None, Some(_)) => self.activate(self.offered, trusts),
            ("rollback", None, Some(_)) => {
                self.previous.is_some_and(|to| self.activate(to, trusts))
            }
            ("remove", _, Some(_)) => {
                (self.active, self.previous, self.is_disabled) = (None, None, false);
                true
            }
            ("remove --project", Some((pin, _)), _) => {
                self.pins.remove(folder);
                self.previous_pins.insert(folder, pin);
                true
            }
            ("enable" | "disable", Some((pin, _)), _) => {
                self.pins.insert(folder, (pin, verb == "disable")).is_some()
            }
            ("enable" | "disable", None, Some(_)) => {
                self.is_disabled = verb == "disable";
                true
            }
            _ => false,
        }
    }
}

/// Two releases share each version.
fn offer(sandbox: &Sandbox, name: &str, number: u8) {
    release(sandbox, name, &format!("1.{}.0", number / 2), &format!("release {number}"));
}

fn check(me: &Person<'_>, models: &[Model; 2], history: &[String]) {
    for folder in FOLDERS {
        let snapshot = me.within(folder).manager().snapshot().unwrap();
        for (name, model) in PLUGINS.iter().zip(models) {
            let found = snapshot.outcome().plugin(&format!("{name}@m"));
            let found = found.map(|one| one.enabled.then(|| (mark_of(one), one.trusted)));
            let expected = model.in_use(folder).map(|(number, is_disabled)| {
                (!is_disabled)
                    .then(|| (format!("release {number}"), model.trusted.contains(&number)))
            });
            assert_eq!(found, expected, "{name} in `{folder}` after {history:#?}");
        }
    }
}

fn run_sequence(seed: u64) {
    let (sandbox, mut random) = (sandbox!(), fastrand::Rng::with_seed(seed));
    let (me, mut models, mut history) =
        (with_folder_market(&sandbox), <[Model; 2]>::default(), Vec::new());
    PLUGINS.iter().for_each(|name| offer(&sandbox, name, 0));
    for folder in &FOLDERS[1..] {
        sandbox.write(format!("{folder}/plugwright.toml"), "");
    }
    let verbs = [
        "publish",
        "publish",
        "publish",
        "add",
        "add",
        "add --project",
        "add --project",
        "update",
        "update",
        "rollback",
        "rollback",
        "remove",
        "remove --project",
        "enable",
        "disable",
        "gc",
        "sync",
        "verify",
    ];
    for _ in 0..STEPS {
        let (verb, which) = (random.choice(verbs).unwrap(), random.usize(..PLUGINS.len()));
        let needs_project = verb == "sync" || verb.ends_with("--project");
        let folder = FOLDERS[random.usize(usize::from(needs_project)..FOLDERS.len())];
        let trusts =
            ["add", "add --project", "update", "rollback"].contains(&verb) && random.u8(..3) == 0;
        let (line, succeeds) = match verb {
            "publish" => {
                models[which].offered = random.u8(..6);
                offer(&sandbox, PLUGINS[which], models[which].offered);
                history.push(format!("publish {} {}", PLUGINS[which], models[which].offered));
                continue;
            }
            "gc" | "sync" | "verify" => (verb.to_owned(), true),
            _ => (
                format!("{verb} {}{}", PLUGINS[which], if trusts { " --trust" } else { "" }),
                models[which].apply(verb, folder, trusts),
            ),
        };
        history.push(format!("in `{folder}`: {line}"));
        let run = me.within(folder).run(&line);
        assert_eq!(run.code, Some(i32::from(!succeeds)), "seed {seed}: {run:?} after {history:#?}");
        check(&me, &models, &history);
        for (name, model) in PLUGINS.iter().zip(&mut models).filter(|_| verb == "gc") {
            model.previous_pins.retain(|folder, _| model.pins.contains_key(folder));
            let pinned = model.pins.values().map(|(number, _)| *number);
            let pinned = pinned.chain(model.previous_pins.values().copied());
            let needed: BTreeSet<_> = pinned.chain(model.active).chain(model.previous).collect();
            assert_eq!(me.revisions(&format!("{name}@m")).len(), needed.len(), "{history:#?}");
        }
    }
}

#[test]
fn what_is_active_follows_the_model() {
    std::thread::scope(|scope| {
        for seed in 1..=4 {
            scope.spawn(move || run_sequence(seed));
        }
    });
}
