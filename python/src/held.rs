//! Keeps the library's values out of forked children and off Python's stacks.

use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use tracesql::Error;

use crate::errors::usage;

/// A Python thread may have a small stack, and a plan can be deep.
const STACK_BYTES: usize = 64 << 20;

/// The process that first ran the library.
static OWNER: OnceLock<u32> = OnceLock::new();

pub fn is_forked() -> bool {
    OWNER.get().is_some_and(|&owner| owner != std::process::id())
}

/// A child has none of its parent's threads, but all the locks that they held. Some of those belong
/// to the whole process, so even a new session could wait for ever.
pub fn claim_process() -> Result<(), Error> {
    OWNER.get_or_init(std::process::id);
    if is_forked() {
        return Err(usage(
            "this process was forked from one that has used tracesql, and cannot use it\n\
             hint: start it with multiprocessing.get_context(\"spawn\"), and connect there",
        ));
    }
    Ok(())
}

pub fn own_thread() -> std::thread::Builder {
    std::thread::Builder::new().name("tracesql".into()).stack_size(STACK_BYTES)
}

/// Drops its value on a thread of its own, as that may recurse far or free gigabytes. A forked
/// child never drops it: the files and locks in it are the parent's.
pub struct Held<T: Send + 'static>(Option<T>);

impl<T: Send + 'static> Held<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value))
    }

    pub fn into_inner(mut self) -> T {
        self.0.take().expect("only a drop empties it")
    }
}

impl<T: Send + 'static> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only a drop empties it")
    }
}

impl<T: Send + 'static> DerefMut for Held<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("only a drop empties it")
    }
}

impl<T: Send + 'static> Drop for Held<T> {
    fn drop(&mut self) {
        match self.0.take() {
            Some(value) if !is_forked() => drop(own_thread().spawn(|| drop(value))),
            value => std::mem::forget(value),
        }
    }
}
