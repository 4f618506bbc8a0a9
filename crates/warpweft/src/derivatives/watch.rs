//! Shows a device's work to its tapes.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxHashMap;
use warpweft_backend::{Command, Memory, Transfer, lock};

use super::recorder::{Recorder, refusal};
use super::versions::{MemoryId, Pool, Version};
use crate::launch::Program;
use crate::resource::LiveUniform;
use crate::{Device, Error, GpuData, Result, Uniform};

type OpenTapes = Vec<(Device, Arc<Mutex<Recorder>>)>;

thread_local! {
    /// The tapes that this thread is recording, one for a device at most.
    static OPEN: RefCell<OpenTapes> = const { RefCell::new(Vec::new()) };
    static IS_DETACHED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `read`, whose downloads are constants for any tape that is being recorded, such as a loss to print.
///
/// A tape cannot follow a value through the host. So without this it refuses the work that follows a download of floats
/// that have a derivative, or [`Uniform::get`] of one that it tracks.
pub fn detached<T>(read: impl FnOnce() -> T) -> T {
    /// Ends it, even if `read` panics.
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            IS_DETACHED.set(self.0);
        }
    }

    let _restore = Restore(IS_DETACHED.replace(true));
    read()
}

/// Shows this thread's tapes that the host reads a uniform.
pub(crate) fn before_get<T: GpuData>(uniform: &Uniform<T>) {
    let note = |open: &RefCell<OpenTapes>| {
        for (_, recorder) in open.borrow().iter().filter(|_| !IS_DETACHED.get()) {
            lock(recorder).note_get(&uniform.live_at(0));
        }
    };
    OPEN.try_with(note).ok();
}

/// What a device knows of its tapes.
#[derive(Default)]
pub(crate) struct Watch {
    tapes: AtomicUsize,
    /// The versions that are still in their own memory.
    present: Mutex<FxHashMap<MemoryId, Weak<Version>>>,
    /// Those of every thread.
    open: Mutex<Vec<Arc<Mutex<Recorder>>>>,
}

/// While one lives, the device looks at what its work writes.
pub(super) struct Watching(pub Device);

impl Watching {
    pub fn start(device: &Device) -> Self {
        device.shared.watch.tapes.fetch_add(1, Ordering::SeqCst);
        Self(device.clone())
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        let watch = &self.0.shared.watch;
        watch.tapes.fetch_sub(1, Ordering::SeqCst);
        lock(&watch.present).retain(|_, version| version.strong_count() > 0);
    }
}

impl Watch {
    /// Whether every command has to pass through [`intercept`].
    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.tapes.load(Ordering::Acquire) > 0
    }
}

impl Device {
    /// What a memory holds now.
    pub(super) fn version_of(&self, memory: &Arc<dyn Memory>, pool: &Arc<Pool>) -> Arc<Version> {
        let mut present = lock(&self.shared.watch.present);
        let known = present.entry(MemoryId::of(memory)).or_default();
        known.upgrade().unwrap_or_else(|| {
            let version = Version::present(memory, pool);
            *known = Arc::downgrade(&version);
            version
        })
    }

    /// Saves what a tape still needs of a memory.
    pub(super) fn before_write(&self, memory: &Arc<dyn Memory>) -> Result<()> {
        let (mut present, id) = (lock(&self.shared.watch.present), MemoryId::of(memory));
        if let Some(version) = present.get(&id).and_then(Weak::upgrade) {
            version.save(self)?;
        }
        present.remove(&id);
        Ok(())
    }

    /// The tape that this thread is recording on this device.
    pub(super) fn recorder(&self) -> Option<Arc<Mutex<Recorder>>> {
        let find = |open: &RefCell<Vec<(Device, _)>>| {
            Some(Arc::clone(&open.borrow().iter().find(|it| it.0 == *self)?.1))
        };
        OPEN.try_with(find).ok().flatten()
    }

    pub(crate) fn is_taping(&self) -> bool {
        self.recorder().is_some()
    }

    /// Shows the tapes an upload, unless this thread records one, which takes it as a copy.
    pub(crate) fn before_upload(&self, memory: &Arc<dyn Memory>) -> Result<()> {
        match self.shared.watch.is_on() {
            true => self.before_untaped(&[(memory.clone(), true)]),
            false => Ok(()),
        }
    }

    /// Shows the tapes that are being recorded, by any thread, that the host reads some bytes.
    pub(crate) fn before_download(&self, memory: &Arc<dyn Memory>, bytes: &Range<u64>) {
        if self.shared.watch.is_on() && !IS_DETACHED.get() {
            let open = lock(&self.shared.watch.open).clone();
            open.iter()
                .for_each(|recorder| lock(recorder).note_download(memory, bytes));
        }
    }

    fn before_untaped(&self, touched: &[(Arc<dyn Memory>, bool)]) -> Result<()> {
        let open = lock(&self.shared.watch.open).clone();
        for recorder in open {
            lock(&recorder).note_stranger(touched);
        }
        let mut written = touched.iter().filter(|(_, is_written)| *is_written);
        written.try_for_each(|(memory, _)| self.before_write(memory))
    }
}

/// Gives `recorder` what `work` does on this thread.
pub(super) fn record(
    device: &Device,
    recorder: Recorder,
    work: impl FnOnce() -> Result<()>,
) -> Result<Recorder> {
    /// Ends the recording, even if the work panics.
    struct Open<'a>(&'a Device, Arc<Mutex<Recorder>>);

    impl Drop for Open<'_> {
        fn drop(&mut self) {
            let _closed = OPEN.with_borrow_mut(Vec::pop);
            lock(&self.0.shared.watch.open).retain(|other| !Arc::ptr_eq(other, &self.1));
        }
    }

    device.refuse_while_recording("record a tape")?;
    if device.is_taping() {
        return Err(Error::argument(
            "cannot record a tape inside another of the same device",
        ));
    }
    let open = Open(device, Arc::new(Mutex::new(recorder)));
    OPEN.with_borrow_mut(|all| all.push((device.clone(), open.1.clone())));
    lock(&device.shared.watch.open).push(open.1.clone());
    work()?;
    Ok(std::mem::replace(&mut *lock(&open.1), Recorder::new(device)))
}

/// The memories of a command, each with whether it is written.
pub(super) fn touched_by(
    command: &Command<'_>,
    program: Option<&Arc<Program>>,
) -> Vec<(Arc<dyn Memory>, bool)> {
    match (command, program) {
        (Command::Launch(launch), Some(program)) => {
            let used = program.source().used_slots();
            used.map(|(slot, is_written)| (launch.bindings[slot].memory.clone(), is_written))
                .collect()
        }
        (Command::Transfer(Transfer::Fill { memory, .. }), _) => vec![(memory.clone(), true)],
        (Command::Transfer(Transfer::Copy { from, to, .. }), _) => {
            vec![(from.clone(), false), (to.clone(), true)]
        }
        (Command::Launch(_), None) => Vec::new(),
    }
}

/// Returns whether a tape has queued the command.
pub(crate) fn intercept(
    device: &Device,
    command: &Command<'_>,
    program: Option<&Arc<Program>>,
    live_uniforms: &[LiveUniform],
) -> Result<bool> {
    if !device.shared.watch.is_on() {
        return Ok(false);
    }
    let Some(recorder) = device.recorder() else {
        return device
            .before_untaped(&touched_by(command, program))
            .map(|()| false);
    };
    let mut recorder = lock(&recorder);
    recorder.check_host(|reason| match program {
        Some(program) => program.source().refusal(format_args!("before it {reason}")),
        None => refusal(format!(
            "cannot differentiate an upload, a fill or a copy: before it {reason}"
        )),
    })?;
    match (command, program) {
        (Command::Launch(launch), Some(program)) => recorder.launch(launch, program, live_uniforms)?,
        (Command::Transfer(transfer), _) => recorder.transfer(transfer)?,
        (Command::Launch(_), None) => return Ok(false),
    }
    Ok(true)
}
