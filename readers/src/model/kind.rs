//! The dialect-neutral category of an event.

macro_rules! kinds {
    ($($variant:ident $name:literal,)*) => {
        /// As in `events.kind`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { $($variant),* }

        impl Kind {
            /// In the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Each name after a space. Joining them at run time hangs the optimiser of LLVM 22.
            pub const NAMES: &str = concat!($(" ", $name),*);

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

// The order matters: device work first, then the rest of what lies on a device.
kinds! {
    Kernel "kernel",
    Collective "collective",
    MemcpyH2d "memcpy_h2d",
    MemcpyD2h "memcpy_d2h",
    MemcpyD2d "memcpy_d2d",
    Memcpy "memcpy",
    Memset "memset",
    DevicePrep "device_prep",
    DeviceSync "device_sync",
    DeviceAnnotation "device_annotation",
    Runtime "runtime",
    Op "op",
    Python "python",
    Annotation "annotation",
    Phase "phase",
    Source "source",
    Parse "parse",
    Instantiation "instantiation",
    Codegen "codegen",
    Optimize "optimize",
    Total "total",
    Other "other",
}

impl Kind {
    /// Whether the device is busy during such an event.
    pub fn is_device_work(self) -> bool {
        self <= Self::Memset
    }

    pub fn is_on_device(self) -> bool {
        self <= Self::DeviceAnnotation
    }
}
