//! The goals of all threads.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::file::GoalFile;
use crate::goal::now;
use crate::{Goal, GoalError, GoalStatus};

/// The goals in one folder, by thread id. Any number of processes may share the folder.
///
/// The methods block on the disk. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Goals {
    folder: Arc<Path>,
}

impl Goals {
    /// The goals in `folder`, which is created with the first of them.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into().into() }
    }

    /// A thread's goal, if it has one.
    pub fn get(&self, thread: &str) -> Result<Option<Goal>, GoalError> {
        GoalFile::new(&self.folder, thread).read()
    }

    /// Gives a thread an active goal. Only a complete one is replaced.
    pub fn create(
        &self,
        thread: &str,
        objective: &str,
        token_budget: Option<u64>,
    ) -> Result<Goal, GoalError> {
        let goal = Goal::new(objective, token_budget)?;
        let file = GoalFile::new(&self.folder, thread);
        let writer = file.lock()?;
        if file.read()?.is_some_and(|present| present.status != GoalStatus::Complete) {
            return Err(GoalError::Unfinished);
        }
        writer.write(&goal)?;
        Ok(goal)
    }

    /// Sets a goal's status. While its budget is spent, it can only be completed.
    pub fn set_status(&self, thread: &str, status: GoalStatus) -> Result<Goal, GoalError> {
        self.change(thread, |goal| goal.set_status(status))
    }

    /// Sets or removes a goal's budget. A budget-limited goal becomes active if tokens remain.
    pub fn set_budget(&self, thread: &str, token_budget: Option<u64>) -> Result<Goal, GoalError> {
        self.change(thread, |goal| goal.set_budget(token_budget))
    }

    /// Forgets a thread's goal, even a damaged one.
    pub fn clear(&self, thread: &str) -> Result<(), GoalError> {
        let file = GoalFile::new(&self.folder, thread);
        if matches!(file.read(), Ok(None)) {
            return Ok(());
        }
        let writer = file.lock()?;
        match file.read() {
            Ok(None) => Ok(()),
            Ok(Some(_)) | Err(GoalError::Damaged { .. }) => Ok(writer.remove()?),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn change(
        &self,
        thread: &str,
        change: impl FnOnce(&mut Goal) -> Result<(), GoalError>,
    ) -> Result<Goal, GoalError> {
        let file = GoalFile::new(&self.folder, thread);
        // Most threads have no goal, and must leave no lock file behind.
        file.read()?.ok_or(GoalError::NoGoal)?;
        let writer = file.lock()?;
        let before = file.read()?.ok_or(GoalError::NoGoal)?;
        let mut goal = before.clone();
        change(&mut goal)?;
        if goal != before {
            goal.updated_at = now();
            writer.write(&goal)?;
        }
        Ok(goal)
    }
}
