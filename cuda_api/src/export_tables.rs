//! The undocumented tables that NVIDIA's runtime gets from `cuGetExportTable`. The names are ours.
//!
//! A table is an array of words at a fixed address. All but [`Table::ContextStorage`] start with their size in bytes.

use hmac::{Hmac, Mac};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    /// Primary contexts and, for CUDA 11, module loading.
    Runtime,
    /// Arrays through which tools hook the runtime.
    Hooks,
    ThreadStorage,
    /// A map from keys to values in each context.
    ContextStorage,
    /// The test of the driver's origin: see [`Handshake`].
    Check,
    ContextQueries,
    ThreadContext,
}

const TABLES: [(Table, u128, usize); 7] = [
    (Table::Runtime, 0x6bd5fb6c_5bf4_e74a_8987_d93912fd9df9, 13),
    (Table::Hooks, 0xa094798c_2e74_2e74_93f2_0800200c0a66, 7),
    (Table::ThreadStorage, 0x42d85a81_23f6_cb47_8298_f6e78a3aecdc, 4),
    (Table::ContextStorage, 0xc693336e_1121_df11_a8c3_68f355d89593, 4),
    (Table::Check, 0xd4082055_bde6_704b_8d34_ba123c66e1f2, 3),
    (Table::ContextQueries, 0x263e8860_7cd2_6143_92f6_bbd5006dfa7e, 4),
    (Table::ThreadContext, 0x21318c60_9714_3248_8ca6_41ff7324c8f2, 5),
];

impl Table {
    pub fn all() -> [Self; 7] {
        TABLES.map(|(table, ..)| table)
    }

    pub fn from_id(id: [u8; 16]) -> Option<Self> {
        Self::all().into_iter().find(|table| table.id() == id)
    }

    pub fn id(self) -> [u8; 16] {
        TABLES[self as usize].1.to_be_bytes()
    }

    /// The length, counting the size word.
    pub fn words(self) -> usize {
        TABLES[self as usize].2
    }

    pub fn starts_with_size(self) -> bool {
        self != Self::ContextStorage
    }
}

/// What identifies a device in the handshake.
#[derive(Clone, Copy, Debug)]
pub struct DeviceIdentity {
    pub uuid: [u8; 16],
    /// Domain, bus and device.
    pub pci: [i32; 3],
}

/// All that goes into the answer of slot 1 of [`Table::Check`].
#[derive(Debug)]
pub struct Handshake<'a> {
    pub driver_version: u32,
    /// The caller's first argument.
    pub challenge: u32,
    pub process: u32,
    /// See [`current_thread`].
    pub thread: u32,
    /// As the runtime was given them: [`Table::Runtime`], [`Table::Check`] and the function in its slot 1.
    pub addresses: [usize; 3],
    /// The caller's second argument.
    pub unix_seconds: u64,
    pub devices: &'a [DeviceIdentity],
}

impl Handshake<'_> {
    pub fn answer(&self) -> [u8; 16] {
        const KEY: u128 = 0x146addae53a9a752aa0841360bf55a9f;
        match self.challenge % 10 {
            0 => 0x5c67cb031c184133e8d14c1faa83d38e_u128.to_be_bytes(),
            1 => 0x5c67cb031c184118e8d14c1faa83d38e_u128.to_be_bytes(),
            _ => {
                let mut mac = <Hmac<md2::Md2> as hmac::digest::KeyInit>::new(&KEY.to_be_bytes().into());
                for word in [self.driver_version, self.challenge, self.process, self.thread] {
                    mac.update(&word.to_le_bytes());
                }
                self.addresses.iter().for_each(|address| mac.update(&address.to_le_bytes()));
                mac.update(&self.unix_seconds.to_le_bytes());
                for device in self.devices {
                    mac.update(&device.uuid);
                    device.pci.iter().for_each(|number| mac.update(&number.to_le_bytes()));
                }
                mac.finalize().into_bytes().into()
            }
        }
    }
}

/// The calling thread, as the runtime numbers it.
pub fn current_thread() -> u32 {
    unsafe extern "system" {
        #[cfg_attr(unix, link_name = "pthread_self")]
        #[cfg_attr(windows, link_name = "GetCurrentThreadId")]
        safe fn thread_id() -> core::ffi::c_ulong;
    }
    thread_id() as _
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_an_answer_that_cudart_accepted() {
        let handshake = Handshake {
            driver_version: 13000,
            challenge: 12092,
            process: 0x7ab6,
            thread: 0xd8f66000,
            addresses: [0x7fe5d8f02f98, 0x7fe5d8f037f8, 0x7fe5d8eb5070],
            unix_seconds: 0x6b390d95,
            devices: &[DeviceIdentity { uuid: std::array::from_fn(|i| 0x10 + i as u8), pci: [1, 3, 5] }],
        };
        assert_eq!(u128::from_be_bytes(handshake.answer()), 0x2555f8860da5c7127d9b58823763d52f);
    }
}
