//! Loading: foreign code is translated for the GPU that loads it, and all else goes to ROCr untouched.

use std::ffi::{CString, c_char};
use std::ptr::null_mut;
use std::sync::Arc;

use dashmap::DashMap;
use hsa::{Agent, CodeObject, Executable, LoadedCodeObject, Reader, Status, Symbol};
use tracing::{debug, error, warn};

use super::kernels::Kernel;
use super::readers::Bytes;
use super::{Outcome, Runtime, check, hook};
use crate::diagnostic;
use crate::store::SharedImage;
use crate::text::Inert;

pub type Executables = DashMap<Executable, Translated>;

/// What an executable holds of ours.
#[derive(Default)]
pub struct Translated {
    /// ROCr keeps pointers into both until the executable is destroyed.
    images: Vec<(Reader, Arc<SharedImage>)>,
    symbols: Vec<Symbol>,
    /// Known once the executable is frozen.
    kernel_objects: Vec<u64>,
}

pub unsafe extern "C" fn load(
    executable: Executable,
    agent: Agent,
    reader: Reader,
    options: *const c_char,
    loaded: *mut LoadedCodeObject,
) -> Status {
    // SAFETY: the caller's own arguments.
    hook(|runtime| unsafe {
        match translation(runtime, agent, runtime.readers.bytes(reader)) {
            Some(image) => load_image(runtime, executable, agent, image, options, loaded),
            None => {
                check((runtime.rocr.hsa_executable_load_agent_code_object)(executable, agent, reader, options, loaded))
            }
        }
    })
}

pub unsafe extern "C" fn load_deserialized(
    executable: Executable,
    agent: Agent,
    object: CodeObject,
    options: *const c_char,
) -> Status {
    // SAFETY: the caller's own arguments.
    hook(|runtime| unsafe {
        match translation(runtime, agent, runtime.readers.deserialized(object)) {
            Some(image) => load_image(runtime, executable, agent, image, options, null_mut()),
            None => check((runtime.rocr.hsa_executable_load_code_object)(executable, agent, object, options)),
        }
    })
}

/// None if ROCr should see the original: it is native, or ROCr will refuse it with its own error.
fn translation(runtime: &Runtime, agent: Agent, code: Option<Bytes>) -> Option<SharedImage> {
    let (gpu, code) = runtime.gpu(agent).zip(code)?;
    let guest =
        translate::identify(&code).inspect_err(|why| debug!("passing a file on to ROCr: {}", Inert(why))).ok()?;
    if guest.runs_on(gpu.host) {
        debug!("passing native {guest} code on to ROCr");
        return None;
    }
    let can_rewrite = gpu.wrapping.prepare_for(guest, gpu.host);
    let fail = |why: &translate::Error| error!("cannot translate a {guest} code object: {}", Inert(why));
    let image = runtime.store.get(&code, guest, gpu.host, can_rewrite).inspect_err(fail).ok()?;
    diagnostic::refused_functions(&image.report).for_each(|refusal| warn!("{refusal}\n  effect: calling it will trap"));
    if !can_rewrite {
        // We will not see these launches, so this is the only chance to name the kernels.
        let help = if runtime.amd.is_some() { diagnostic::SET_GUEST } else { diagnostic::USE_TOOLS_LIB };
        diagnostic::refused_kernels(&image.report)
            .for_each(|refusal| warn!("{refusal}\n  effect: launching it will trap\n  note: {help}"));
    }
    Some(image)
}

/// # Safety
/// `options` and `loaded` must be as `hsa_executable_load_agent_code_object` requires.
unsafe fn load_image(
    runtime: &Runtime,
    executable: Executable,
    agent: Agent,
    image: SharedImage,
    options: *const c_char,
    loaded: *mut LoadedCodeObject,
) -> Outcome {
    let (rocr, image, mut reader) = (&runtime.rocr, Arc::new(image), Reader::default());
    // SAFETY: the image is kept until the reader and the executable are gone, even if the load fails half way.
    unsafe {
        check((rocr.hsa_code_object_reader_create_from_memory)(
            image.bytes.as_ptr().cast(),
            image.bytes.len(),
            &mut reader,
        ))?;
        runtime.executables.entry(executable).or_default().images.push((reader, Arc::clone(&image)));
        check((rocr.hsa_executable_load_agent_code_object)(executable, agent, reader, options, loaded))?;
    }
    for (index, kernel) in image.report.kernels.iter().enumerate() {
        let name = CString::new(format!("{}.kd", kernel.name)).map_err(|_| hsa::STATUS_ERROR)?;
        let mut symbol = Symbol::default();
        // SAFETY: the name is terminated, and the other pointers are to our own handles.
        let found =
            check(unsafe { (rocr.hsa_executable_get_symbol_by_name)(executable, name.as_ptr(), &agent, &mut symbol) });
        if found.is_err() && kernel.added_private > 0 {
            error!(
                "cannot find kernel `{}` once loaded, so its launches could not be given more scratch",
                Inert(&kernel.name)
            );
            return found;
        }
        if found.is_ok() {
            runtime.kernels.by_symbol.insert(symbol, Kernel::new(Arc::clone(&image), index));
            runtime.executables.entry(executable).or_default().symbols.push(symbol);
        }
    }
    Ok(())
}

pub unsafe extern "C" fn freeze(executable: Executable, options: *const c_char) -> Status {
    hook(|runtime| {
        // SAFETY: the caller's own arguments.
        check(unsafe { (runtime.rocr.hsa_executable_freeze)(executable, options) })?;
        let symbols = runtime.executables.get(&executable).map(|translated| translated.symbols.clone());
        for symbol in symbols.unwrap_or_default() {
            let (attribute, mut object) = (hsa::EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, 0u64);
            // SAFETY: this attribute is a u64.
            check(unsafe {
                (runtime.rocr.hsa_executable_symbol_get_info)(symbol, attribute, (&raw mut object).cast())
            })?;
            runtime.kernels.place(symbol, object);
            runtime.executables.entry(executable).or_default().kernel_objects.push(object);
        }
        Ok(())
    })
}

pub unsafe extern "C" fn destroy(executable: Executable) -> Status {
    hook(|runtime| {
        // First, as another thread may be given the same handles and addresses once ROCr has freed them.
        let translated = runtime.executables.remove(&executable).map(|(_, translated)| translated);
        if let Some(translated) = &translated {
            runtime.kernels.forget(&translated.symbols, &translated.kernel_objects);
        }
        // SAFETY: the caller's own argument.
        let status = unsafe { (runtime.rocr.hsa_executable_destroy)(executable) };
        if let Some(translated) = translated {
            for (reader, _image) in translated.images {
                // SAFETY: the reader is ours, and nothing uses it now.
                unsafe { (runtime.rocr.hsa_code_object_reader_destroy)(reader) };
            }
            runtime.store.tidy();
        }
        check(status)
    })
}
