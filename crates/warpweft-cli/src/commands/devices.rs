//! `warpweft devices`.

use anyhow::Result;
use serde_json::{Value, json};
use warpweft::{Device, DeviceInfo};

use super::print;

#[derive(Debug, clap::Args)]
pub struct Devices {
    /// Print JSON, with each device's limits
    #[arg(long)]
    json: bool,
}

impl Devices {
    pub fn execute(self) -> Result<()> {
        let devices = Device::list();
        let default = Device::auto()
            .inspect_err(|error| crate::report::warn(error))
            .ok();
        let is_default = |info: &DeviceInfo| {
            default
                .as_ref()
                .is_some_and(|device| device.info().id() == info.id())
        };
        if self.json {
            let all: Value = devices
                .iter()
                .map(|info| describe(info, is_default(info)))
                .collect();
            return print(format_args!("{all:#}"));
        }
        for info in &devices {
            let notes = [
                (info.is_software, " [software]"),
                (is_default(info), " [default]"),
            ];
            let notes: String = notes
                .into_iter()
                .filter_map(|(applies, note)| applies.then_some(note))
                .collect();
            print(format_args!("{:<9} {}{notes}", info.id(), info.name))?;
        }
        Ok(())
    }
}

fn describe(info: &DeviceInfo, is_default: bool) -> Value {
    json!({
        "id": info.id(),
        "kind": info.kind.name(),
        "index": info.index,
        "name": info.name,
        "default": is_default,
        "software": info.is_software,
        "limits": {
            "group_threads": info.limits.group_threads,
            "shared_memory": info.limits.shared_memory,
            "binding_size": info.limits.binding_size,
            "subgroup_size": info.limits.subgroup_size,
            "f64": info.limits.has_f64,
            "i64": info.limits.has_i64,
        },
    })
}
