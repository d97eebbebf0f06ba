//! The two ways in which a launch gives its arguments.

use crate::*;

/// Copies arguments into `packed`, in which `places` gives each parameter's offset and size. They come as one pointer
/// for each or else, in `extra`, as one buffer. `None` means that they are not valid.
///
/// # Safety
/// `pointers` and `extra` are as `cuLaunchKernel` requires for a kernel with these parameters, or null.
#[inline]
pub unsafe fn pack_parameters(
    packed: &mut [u8],
    places: impl Iterator<Item = (u32, u32)>,
    pointers: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> Option<()> {
    // SAFETY: each pointer is followed only as far as the contract allows, and only if it is not null.
    unsafe {
        let fill = |place: &mut [u8], from: *mut c_void| {
            (place.is_empty() || !from.is_null())
                .then(|| from.cast::<u8>().copy_to_nonoverlapping(place.as_mut_ptr(), place.len()))
        };
        if extra.is_null() {
            return places.enumerate().try_for_each(|(index, (offset, size))| {
                let from = (!pointers.is_null()).then(|| *pointers.add(index))?;
                fill(&mut packed[offset as usize..][..size as usize], from)
            });
        }
        let (mut start, mut size) = (std::ptr::null_mut(), 0);
        for pair in (0..).map(|index| extra.wrapping_add(2 * index)) {
            match u32::try_from(*pair as usize).ok()? {
                CU_LAUNCH_PARAM_END_AS_INT => break,
                CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT => start = *pair.add(1),
                CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT => size = *(*pair.add(1)).cast::<usize>().as_ref()?,
                _ => return None,
            }
        }
        let length = size.min(packed.len());
        (pointers.is_null() && (size > 0 || packed.is_empty())).then(|| fill(&mut packed[..length], start))?
    }
}
