//! Remembers the bytes behind each code object reader. Readers are opaque, and only at load do we
//! learn which GPU the code is for.

use std::ffi::{c_char, c_int, c_void};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use hsa::{CodeObject, LoaderApi, Reader, Status};
use memmap2::MmapOptions;
use tracing::warn;

use super::{check, hook};

pub type Bytes = Arc<dyn Deref<Target = [u8]> + Send + Sync>;

#[derive(Default)]
pub struct Readers {
    open: DashMap<Reader, Bytes>,
    deserialized: DashMap<CodeObject, Bytes>,
}

impl Readers {
    pub fn bytes(&self, reader: Reader) -> Option<Bytes> {
        self.open.get(&reader).map(|bytes| Arc::clone(&bytes))
    }

    pub fn deserialized(&self, object: CodeObject) -> Option<Bytes> {
        self.deserialized.get(&object).map(|bytes| Arc::clone(&bytes))
    }

    /// Maps the file now, as ROCr does, since the program may close it before the load.
    fn add_file(&self, reader: Reader, file: c_int, range: &MmapOptions) {
        // SAFETY: ROCr has mapped the same bytes, so the program must already leave them alone.
        match unsafe { range.map_copy_read_only(file) } {
            Ok(map) => drop(self.open.insert(reader, Arc::new(map))),
            Err(why) => warn!("cannot read a code object's file, so it goes to ROCr as it is: {why}"),
        }
    }
}

pub unsafe extern "C" fn from_memory(bytes: *const c_void, size: usize, reader: *mut Reader) -> Status {
    // SAFETY: ROCr has accepted the pointers, and HSA requires the bytes to outlive the reader.
    hook(|runtime| unsafe {
        check((runtime.rocr.hsa_code_object_reader_create_from_memory)(bytes, size, reader))?;
        runtime.readers.open.insert(*reader, Arc::new(std::slice::from_raw_parts(bytes.cast::<u8>(), size)));
        Ok(())
    })
}

pub unsafe extern "C" fn from_file(file: c_int, reader: *mut Reader) -> Status {
    // SAFETY: ROCr has written the reader.
    hook(|runtime| unsafe {
        check((runtime.rocr.hsa_code_object_reader_create_from_file)(file, reader))?;
        runtime.readers.add_file(*reader, file, &MmapOptions::new());
        Ok(())
    })
}

unsafe extern "C" fn from_part_of_file(file: c_int, offset: usize, size: usize, reader: *mut Reader) -> Status {
    // SAFETY: ROCr has written the reader.
    hook(|runtime| unsafe {
        let create = LOADER.get().ok_or(hsa::STATUS_ERROR)?;
        check((create.hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size)(
            file, offset, size, reader,
        ))?;
        runtime.readers.add_file(*reader, file, MmapOptions::new().offset(offset as u64).len(size));
        Ok(())
    })
}

/// The loader's own functions. A program may keep its copy of the table from one runtime to the next.
static LOADER: OnceLock<LoaderApi> = OnceLock::new();

/// Readers of part of a file are made through an extension's table, so we put ours in each copy of it.
pub unsafe extern "C" fn extension_table(extension: u16, version: u16, size: usize, table: *mut c_void) -> Status {
    // SAFETY: ROCr has just filled `size` bytes of this extension's table.
    hook(|runtime| unsafe {
        check((runtime.rocr.hsa_system_get_major_extension_table)(extension, version, size, table))?;
        if extension == hsa::EXTENSION_AMD_LOADER
            && let Some(loader) = LoaderApi::read(table, size)
        {
            LOADER.get_or_init(|| loader);
            LoaderApi { hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size: from_part_of_file }
                .write(table);
        }
        Ok(())
    })
}

pub unsafe extern "C" fn destroy(reader: Reader) -> Status {
    hook(|runtime| {
        // First, as another thread may be given the same handle as soon as ROCr has freed it.
        runtime.readers.open.remove(&reader);
        // SAFETY: the caller's own argument.
        check(unsafe { (runtime.rocr.hsa_code_object_reader_destroy)(reader) })
    })
}

/// HSA 1.0's way to read a code object.
pub unsafe extern "C" fn deserialize(
    bytes: *mut c_void,
    size: usize,
    options: *const c_char,
    object: *mut CodeObject,
) -> Status {
    // SAFETY: ROCr has accepted the pointers. The program may free the bytes on return, so we copy them.
    hook(|runtime| unsafe {
        check((runtime.rocr.hsa_code_object_deserialize)(bytes, size, options, object))?;
        runtime
            .readers
            .deserialized
            .insert(*object, Arc::new(std::slice::from_raw_parts(bytes.cast::<u8>(), size).to_vec()));
        Ok(())
    })
}

pub unsafe extern "C" fn destroy_deserialized(object: CodeObject) -> Status {
    hook(|runtime| {
        runtime.readers.deserialized.remove(&object);
        // SAFETY: the caller's own argument.
        check(unsafe { (runtime.rocr.hsa_code_object_destroy)(object) })
    })
}
