//! The imports of docs/abi.md. In a native build, the test harness stands in for the host.

#[cfg(not(target_family = "wasm"))]
pub(crate) use crate::testing::host::imports::*;
#[cfg(target_family = "wasm")]
pub(crate) use wasm::*;

#[cfg(target_family = "wasm")]
mod wasm {
    #[link(wasm_import_module = "wasmr_v1")]
    unsafe extern "C" {
        pub fn task(ptr: *mut u8, cap: usize) -> usize;
        pub fn cursor(ptr: *mut u64);
        pub fn next(ptr: *mut u8, cap: usize) -> isize;
        pub fn emit(ptr: *const u8, len: usize);
        pub fn emit_to(path: *const u8, path_len: usize, ptr: *const u8, len: usize);
        pub fn may_match(keys: *const u64, count: usize, kept: *mut u32) -> isize;
        pub fn report(ptr: *const u8, len: usize);
        pub fn position(ptr: *mut u8, cap: usize) -> usize;
        pub fn read(side: usize, offset: u64, ptr: *mut u8, cap: usize) -> usize;
    }

    #[inline(always)]
    pub fn cursor_cell() -> *mut u64 {
        static mut CURSOR: u64 = 0;
        &raw mut CURSOR
    }
}

/// The cursor: how many records or groups have been begun.
#[inline(always)]
pub(crate) fn begun() -> u64 {
    // SAFETY: the cell is this thread's, and lives as long as it.
    unsafe { cursor_cell().read() }
}

#[inline(always)]
pub(crate) fn set_cursor(value: u64) {
    // SAFETY: as above. Volatile, since the host may read it after any instruction.
    unsafe { cursor_cell().write_volatile(value) }
}

pub(crate) fn begin_finish() {
    set_cursor(u64::MAX);
}
