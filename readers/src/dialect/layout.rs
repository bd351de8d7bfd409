//! What a built-in dialect decides besides kinds: how events nest, and where their device is named.

use crate::model::{Family, Kind};

/// How a producer's events form trees.
#[derive(Clone, Copy)]
pub(crate) struct Nesting {
    /// How long after its parent a child may end.
    pub slack_ns: i64,
    /// Whether, of two events with equal times, the later record is the parent.
    pub is_parent_last: bool,
    /// Events of this kind form a second tree on their thread, and async events lie on their
    /// thread.
    pub kind_apart: Option<Kind>,
    /// Events of this kind are sums, not stretches of time, and have no parent or child.
    pub summary_kind: Option<Kind>,
    pub reports_overlaps: bool,
    /// Events of this category are instants, whatever length the file gives them.
    pub instant_cat: Option<&'static str>,
}

impl Nesting {
    pub fn lanes_per_thread(self) -> usize {
        1 + usize::from(self.kind_apart.is_some())
    }
}

/// How a producer's events name their device and stream.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub device_source: DeviceSource,
    /// Whether events of the kind `other` lie on a device.
    pub is_other_on_device: bool,
    /// Whether device work with a start and a duration of 0 is work that was not timed.
    pub drops_untimed_work: bool,
    /// Whether a trace with a single device has that device's number as its rank.
    pub is_device_the_rank: bool,
    /// Whether each device has a single `pid`, so that a further `pid` means a further device.
    pub has_one_pid_per_device: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DeviceSource {
    /// `args.device` and `args.stream`, else `pid` and `tid`.
    ArgsElseIds,
    /// `pid` is the device, and there are no streams.
    Pid,
    /// The names of the process and the thread, as in `/device:GPU:0` and `Stream #7`.
    Names,
    /// A process `GPU2` is device 2, and a copy has `args["dev-id"]`. `tid` is the stream.
    NameElseDevId,
}

/// How torch_npu's traces differ from Kineto's in more than kinds.
pub(crate) mod ascend {
    /// The starts of the names of the processes all of whose events lie on a device.
    pub const DEVICE_PROCESSES: [&str; 4] =
        ["Ascend Hardware", "HCCL", "Communication", "Overlap Analysis"];
    /// The bits of such a process's `pid` that are its device.
    pub const DEVICE_BITS: i64 = 0b1_1111;
    /// The category of the flows from an op to its work, which stand in for correlation ids.
    pub const LAUNCH_FLOWS: &str = "async_npu";
}

impl Family {
    pub(crate) fn nesting(self) -> Nesting {
        match self {
            Self::Clang | Self::Lld => Nesting {
                // Clang rounds start and duration to microseconds separately.
                slack_ns: 1000,
                // It writes an event when the event ends.
                is_parent_last: true,
                // A declaration can start in one header and end after it.
                kind_apart: Some(Kind::Source),
                summary_kind: Some(Kind::Total),
                reports_overlaps: false,
                instant_cat: None,
            },
            _ => Nesting {
                slack_ns: 0,
                is_parent_last: false,
                kind_apart: None,
                summary_kind: None,
                reports_overlaps: true,
                instant_cat: (self == Self::Torch).then_some("cpu_instant_event"),
            },
        }
    }

    pub(crate) fn placement(self) -> Placement {
        let usual = Placement {
            device_source: DeviceSource::ArgsElseIds,
            is_other_on_device: false,
            drops_untimed_work: false,
            is_device_the_rank: false,
            has_one_pid_per_device: false,
        };
        match self {
            Self::Torch => {
                Placement { drops_untimed_work: true, has_one_pid_per_device: true, ..usual }
            }
            Self::Rocprof => Placement { device_source: DeviceSource::NameElseDevId, ..usual },
            Self::Xla => Placement { device_source: DeviceSource::Names, ..usual },
            Self::Flex => Placement {
                device_source: DeviceSource::Pid,
                is_other_on_device: true,
                is_device_the_rank: true,
                ..usual
            },
            _ => usual,
        }
    }
}
