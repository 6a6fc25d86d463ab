//! The libc and libdrm functions that the preloaded library takes over.
//!
//! Each passes its call on unless it concerns the GPU driver and `RJITSU_SIM_GPU` is set. The variadic ones are
//! declared with their optional argument, which the x86-64 calling convention passes alike.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_ulong, c_void};
use std::fs::File;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::ffi::OsStringExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use super::topology::{FIRST_RENDER_MINOR, REDIRECTED};
use super::{Driver, Settings, report};
use crate::Gpu;

enum State {
    Off,
    /// Simulation was asked for and cannot be had. A real GPU must not take its place.
    Broken,
    On(Box<Driver>),
}

static STATE: OnceLock<State> = OnceLock::new();

fn state() -> &'static State {
    let start = || {
        let Some(settings) = Settings::from_env()? else { return Ok(State::Off) };
        crate::emulator::check_cpu()?;
        let driver = Driver::new(settings).map_err(|error| format!("cannot start the simulated driver: {error}"))?;
        Ok(State::On(Box::new(driver)))
    };
    STATE.get_or_init(|| {
        catch_unwind(start).unwrap_or_else(|_| Err("the simulated driver panicked".to_string())).unwrap_or_else(
            |error| {
                report(error);
                State::Broken
            },
        )
    })
}

pub(super) fn driver() -> Option<&'static Driver> {
    match state() {
        State::On(driver) => Some(driver),
        _ => None,
    }
}

fn fail(errno: c_int) -> c_int {
    // SAFETY: the location is this thread's own.
    unsafe { *libc::__errno_location() = errno };
    -1
}

/// The address of the function that ours hides, or 0.
fn hidden(name: &CStr, library: &CStr) -> usize {
    // SAFETY: both are C strings.
    unsafe {
        let next = libc::dlsym(libc::RTLD_NEXT, name.as_ptr());
        if !next.is_null() {
            return next as usize;
        }
        // A library that was opened with RTLD_LOCAL, as under Python, is not on the RTLD_NEXT chain.
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
        if handle.is_null() { 0 } else { libc::dlsym(handle, name.as_ptr()) as usize }
    }
}

/// Exports a function. Its body reaches the hidden one through the closure named in `|real|`, which returns the
/// `else` value if there is none.
macro_rules! interpose {
    ($library:literal fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty,
        else $failure:expr, |$real:ident| $body:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($arg: $type),*) -> $result {
            static HIDDEN: OnceLock<usize> = OnceLock::new();
            const NAME: &CStr = match CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                Ok(name) => name,
                Err(_) => unreachable!(),
            };
            let $real = |$($arg: $type),*| match *HIDDEN.get_or_init(|| hidden(NAME, $library)) {
                0 => $failure,
                // SAFETY: it is the function of this name, and the arguments are the caller's.
                address => unsafe {
                    std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> $result>(address)($($arg),*)
                },
            };
            $body
        }
    };
}

enum Target {
    Unchanged,
    Missing,
    Path(CString),
    Kfd(&'static Driver),
    Render(&'static Driver, c_int),
}

/// What an attempt to open `path` should reach.
///
/// # Safety
/// `path` is null or a C string.
unsafe fn target(path: *const c_char) -> Target {
    // SAFETY: as the caller promises.
    let Some(path) = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) }).and_then(|path| path.to_str().ok())
    else {
        return Target::Unchanged;
    };
    let minor = path.strip_prefix("/dev/dri/renderD").and_then(|minor| minor.parse::<c_int>().ok());
    let redirected = REDIRECTED.iter().find_map(|(from, to)| Some((to, path.strip_prefix(from)?)));
    // The path is tested first, because starting the driver opens files too.
    if path != "/dev/kfd" && minor.is_none() && redirected.is_none() {
        return Target::Unchanged;
    }
    match (state(), redirected, minor) {
        (State::Off, ..) => Target::Unchanged,
        (State::Broken, ..) => Target::Missing,
        (State::On(driver), Some((to, rest)), _) => {
            let path = driver.sysfs.join(format!("{to}{rest}"));
            CString::new(path.into_os_string().into_vec()).map_or(Target::Missing, Target::Path)
        }
        (State::On(driver), _, Some(minor)) => Target::Render(driver, minor),
        (State::On(driver), ..) => Target::Kfd(driver),
    }
}

/// All render nodes are one file, so the descriptor's number is all that tells later which GPU was meant.
fn open_render_node(driver: &Driver, minor: c_int) -> c_int {
    let index = usize::try_from(minor).ok().and_then(|minor| minor.checked_sub(FIRST_RENDER_MINOR));
    let Some(index) = index.filter(|&index| index < driver.settings.gpus.len()) else { return fail(libc::ENOENT) };
    let fd = duplicate(driver.memory.file());
    driver.render_nodes.lock().insert(fd, index);
    fd
}

fn duplicate(device: &File) -> c_int {
    device.try_clone().map_or(-1, IntoRawFd::into_raw_fd)
}

macro_rules! interpose_open {
    ($($name:ident),*) => {$(
        interpose!(c"libc.so.6" fn $name(path: *const c_char, flags: c_int, mode: c_uint) -> c_int, else -1, |real| {
            // SAFETY: the caller passes a C string.
            match unsafe { target(path) } {
                Target::Unchanged => real(path, flags, mode),
                Target::Missing => fail(libc::ENOENT),
                Target::Path(path) => real(path.as_ptr(), flags, mode),
                Target::Kfd(driver) => duplicate(&driver.kfd),
                Target::Render(driver, minor) => open_render_node(driver, minor),
            }
        });
    )*};
}
interpose_open!(open, open64);

/// For functions that only need a sysfs path replaced.
macro_rules! interpose_path {
    ($($name:ident($($arg:ident: $type:ty),*) -> $result:ty, else $failure:expr;)*) => {$(
        interpose!(c"libc.so.6" fn $name(path: *const c_char $(, $arg: $type)*) -> $result, else $failure, |real| {
            // SAFETY: the caller passes a C string.
            match unsafe { target(path) } {
                Target::Path(path) => real(path.as_ptr() $(, $arg)*),
                Target::Missing => real(c"".as_ptr() $(, $arg)*),
                Target::Unchanged | Target::Kfd(_) | Target::Render(..) => real(path $(, $arg)*),
            }
        });
    )*};
}
interpose_path! {
    fopen(mode: *const c_char) -> *mut c_void, else std::ptr::null_mut();
    fopen64(mode: *const c_char) -> *mut c_void, else std::ptr::null_mut();
    opendir() -> *mut c_void, else std::ptr::null_mut();
    stat(status: *mut c_void) -> c_int, else -1;
    stat64(status: *mut c_void) -> c_int, else -1;
}

fn same_file(a: c_int, b: c_int) -> bool {
    let identity = |fd| {
        // SAFETY: `stat` is plain data, and `fstat` fills it.
        unsafe {
            let mut status: libc::stat = std::mem::zeroed();
            (libc::fstat(fd, &mut status) == 0).then_some((status.st_dev, status.st_ino))
        }
    };
    identity(a).is_some_and(|a| identity(b) == Some(a))
}

interpose!(c"libc.so.6" fn ioctl(fd: c_int, request: c_ulong, argument: *mut u8) -> c_int, else -1, |real| {
    match STATE.get() {
        Some(State::On(driver)) if (request >> 8) as u8 == b'K' && same_file(fd, driver.kfd.as_raw_fd()) => {
            // SAFETY: the caller passes the structure that the request describes.
            let outcome = catch_unwind(AssertUnwindSafe(|| unsafe { driver.ioctl(request as u32, argument) }));
            outcome.unwrap_or(Err(libc::EIO)).map_or_else(fail, |()| 0)
        }
        _ => real(fd, request, argument),
    }
});

interpose!(c"libdrm.so.2" fn drmOpenRender(minor: c_int) -> c_int, else -libc::ENOSYS, |real| {
    driver().map_or_else(|| real(minor), |driver| open_render_node(driver, minor))
});

interpose!(c"libdrm_amdgpu.so.1"
    fn amdgpu_device_initialize(fd: c_int, major: *mut u32, minor: *mut u32, device: *mut *const c_void) -> c_int,
    else -libc::ENOSYS, |real| {
    let Some(driver) = driver() else { return real(fd, major, minor, device) };
    let Some(&index) = driver.render_nodes.lock().get(&fd) else { return -libc::ENODEV };
    // SAFETY: the caller passes places for the results.
    unsafe { (*major, *minor, *device) = (3, 57, std::ptr::from_ref(&driver.settings.gpus[index]).cast()) };
    0
});

interpose!(c"libdrm_amdgpu.so.1" fn amdgpu_device_deinitialize(device: *const c_void) -> c_int,
    else -libc::ENOSYS, |real| {
    driver().map_or_else(|| real(device), |_| 0)
});

interpose!(c"libdrm_amdgpu.so.1" fn amdgpu_device_get_fd(device: *const c_void) -> c_int, else -libc::ENOSYS, |real| {
    driver().map_or_else(|| real(device), |driver| driver.memory.file().as_raw_fd())
});

interpose!(c"libdrm_amdgpu.so.1" fn amdgpu_get_marketing_name(device: *const c_void) -> *const c_char,
    else std::ptr::null(), |real| {
    driver().map_or_else(|| real(device), |_| c"rjitsu simulated GPU".as_ptr())
});

interpose!(c"libdrm_amdgpu.so.1" fn amdgpu_query_gpu_info(device: *const c_void, info: *mut [u32; 104]) -> c_int,
    else -libc::ENOSYS, |real| {
    const FAMILY: usize = 3;
    const COUNTER_KHZ: usize = 18;
    if driver().is_none() {
        return real(device, info);
    }
    // SAFETY: the handle is one of ours, and `info` is an `amdgpu_gpu_info`, which is this large.
    let (gpu, info) = unsafe { (&*device.cast::<Gpu>(), &mut *info) };
    info.fill(0);
    // The kernel's family number. ROCr's image library asserts that it knows it.
    info[FAMILY] = [141, 143, 145, 152][usize::from(gpu.generation() - 9)];
    info[COUNTER_KHZ] = 100_000;
    0
});
