//! Calls wgpu so that whatever goes wrong comes back as an error.
//!
//! The device may be an application's, so its error handler and its lost-device callback are left alone.

use std::sync::OnceLock;
use std::time::Duration;

use warpweft_backend::{Error, Result};
use wgpu::ErrorFilter;

/// wgpu can be asked to wait only for its latest submission, so a wait for less looks up this often.
/// DX12 counts in whole milliseconds.
const POLL_INTERVAL: Duration = Duration::from_micros(if cfg!(windows) { 1000 } else { 500 });

pub(super) struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// Once queued work has been lost, no memory can be trusted again.
    failure: OnceLock<String>,
}

impl Context {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self {
            device,
            queue,
            failure: OnceLock::new(),
        }
    }

    /// Runs `call`, and returns the error that wgpu would otherwise panic with.
    pub fn attempt<T>(&self, call: impl FnOnce(&wgpu::Device) -> T) -> std::result::Result<T, wgpu::Error> {
        let filters = [
            ErrorFilter::Validation,
            ErrorFilter::Internal,
            ErrorFilter::OutOfMemory,
        ];
        let scopes = filters.map(|filter| self.device.push_error_scope(filter));
        let value = call(&self.device);
        let errors = scopes
            .into_iter()
            .rev()
            .map(|scope| pollster::block_on(scope.pop()));
        errors.fold(None, Option::or).map_or(Ok(value), Err)
    }

    /// Makes something, where failing to leaves the device as it was.
    pub fn create<T>(&self, call: impl FnOnce(&wgpu::Device) -> T) -> Result<T> {
        let created = self.attempt(call);
        self.check()?;
        created.map_err(|error| Error::Driver(describe(&error)))
    }

    pub fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor {
            label: Some("warpweft"),
            size,
            usage,
            mapped_at_creation: usage.contains(wgpu::BufferUsages::MAP_WRITE),
        };
        let created = self.attempt(|device| device.create_buffer(&descriptor));
        self.check()?;
        created.map_err(|error| match error {
            wgpu::Error::OutOfMemory { .. } => Error::OutOfMemory { size },
            other => Error::Driver(describe(&other)),
        })
    }

    /// Records a failure that every later call reports.
    pub fn fail(&self, reason: String) -> Error {
        Error::Driver(self.failure.get_or_init(|| reason).clone())
    }

    pub fn check(&self) -> Result<()> {
        match self.failure.get() {
            Some(reason) => Err(Error::Driver(reason.clone())),
            None if is_lost(&self.device) => Err(self.fail(
                "the GPU device is lost: it was destroyed or reset, perhaps because a kernel ran for too long".into(),
            )),
            None => Ok(()),
        }
    }

    /// Runs the callbacks of the work that has finished, after waiting for up to `timeout` for the rest.
    pub fn poll(&self, timeout: Duration) -> Result<()> {
        // `wgpu::Device::poll` panics where this returns an error.
        let core = self
            .device
            .as_core()
            .ok_or_else(|| self.fail("the wgpu device is not a native one".into()))?;
        match core.poll(wgpu::wgt::PollType::Wait {
            submission_index: None,
            timeout: Some(timeout),
        }) {
            Err(error) if error.to_poll_error().is_none() => {
                Err(self.fail(format!("the GPU device is lost: {error}")))
            }
            _ => self.check(),
        }
    }

    /// Waits for what a callback of submitted work brings about.
    pub fn wait_until(&self, has_happened: impl Fn() -> bool) -> Result<()> {
        while !has_happened() {
            self.poll(POLL_INTERVAL)?;
        }
        self.check()
    }
}

pub(super) fn is_lost(device: &wgpu::Device) -> bool {
    device.as_core().is_some_and(|core| !core.is_valid())
}

pub(super) fn describe(error: &wgpu::Error) -> String {
    let text = error.to_string();
    format!(
        "the GPU driver failed: {}",
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    )
}
