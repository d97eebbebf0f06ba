//! How arguments appear in the log. Their types decide, so no function needs a description of its own.

use std::ffi::{CStr, c_char};
use std::fmt::{Debug, Write};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::os;

/// Formats the value at an address.
type Show = unsafe fn(*const u8) -> Option<String>;

pub struct Style {
    given: Show,
    /// What the call left where the argument points.
    returned: Option<Show>,
}

pub struct Argument {
    pub name: &'static str,
    /// Holds a value of the type that `style` was made for.
    pub place: *const u8,
    pub style: Style,
}

/// `name: value, name: value`.
pub fn given(arguments: &[Argument]) -> String {
    let mut text = String::new();
    for Argument { name, place, style } in arguments {
        // SAFETY: the style is that of the place's type.
        let value = unsafe { (style.given)(*place) };
        let separator = if text.is_empty() { "" } else { ", " };
        let _ = write!(text, "{separator}{}: {}", name.trim_end_matches('_'), value.as_deref().unwrap_or("?"));
    }
    text
}

/// `, *name: value` for each pointer through which a call may have answered.
pub fn returned(arguments: &[Argument]) -> String {
    let show = |Argument { name, place, style }: &Argument| {
        // SAFETY: the style is that of the place's type.
        Some(format!(", *{}: {}", name.trim_end_matches('_'), unsafe { style.returned?(*place) }?))
    };
    arguments.iter().filter_map(show).collect()
}

/// Chooses a type's style. Method look-up peels references off `&&&&Probe`, so the first trait below that fits wins.
pub struct Probe<T>(PhantomData<T>);

impl<T> Probe<T> {
    pub const NEW: Self = Self(PhantomData);
}

pub trait Text {
    fn style(&self, _: &str) -> Style;
}

impl Text for &&&Probe<*const c_char> {
    fn style(&self, _: &str) -> Style {
        Style { given: text, returned: None }
    }
}

impl Text for &&&Probe<*mut c_char> {
    fn style(&self, _: &str) -> Style {
        Style { given: ADDRESS, returned: Some(buffer) }
    }
}

pub trait Output {
    fn style(&self, _: &str) -> Style;
}

impl<T: Copy + Debug> Output for &&Probe<*mut T> {
    fn style(&self, spelling: &str) -> Style {
        let is_address = spelling.ends_with("CUdeviceptr");
        Style { given: ADDRESS, returned: Some(if is_address { pointee::<*const u8> } else { pointee::<T> }) }
    }
}

pub trait Plain {
    fn style(&self, _: &str) -> Style;
}

impl<T: Debug> Plain for &Probe<T> {
    fn style(&self, spelling: &str) -> Style {
        Style { given: if spelling == "CUdeviceptr" { ADDRESS } else { value::<T> }, returned: None }
    }
}

pub trait Opaque {
    fn style(&self, _: &str) -> Style;
}

impl<T> Opaque for Probe<T> {
    fn style(&self, _: &str) -> Style {
        Style { given: |_| Some("{..}".into()), returned: None }
    }
}

unsafe fn value<T: Debug>(place: *const u8) -> Option<String> {
    // SAFETY: the place holds a `T`.
    Some(format!("{:?}", unsafe { &*place.cast::<T>() }))
}

const ADDRESS: Show = value::<*const u8>;

unsafe fn text(place: *const u8) -> Option<String> {
    // SAFETY: the place holds a pointer, and each constant text in the API ends in NUL.
    unsafe {
        let start = *place.cast::<*const c_char>();
        if start.is_null() { ADDRESS(place) } else { Some(format!("{:?}", CStr::from_ptr(start).to_string_lossy())) }
    }
}

/// The pointer may lead to an array of no items, so it is followed with care.
unsafe fn pointee<T: Debug>(place: *const u8) -> Option<String> {
    let mut copy = MaybeUninit::<T>::zeroed();
    // SAFETY: the place holds a pointer, and any bytes are a value of the API's types.
    unsafe {
        let bytes = std::slice::from_raw_parts_mut(copy.as_mut_ptr().cast(), size_of::<T>());
        os::try_read(*place.cast(), bytes).then(|| value::<T>(bytes.as_ptr()))?
    }
}

unsafe fn buffer(place: *const u8) -> Option<String> {
    // SAFETY: the place holds a pointer.
    let (start, mut bytes) = (unsafe { *place.cast::<usize>() }, [0; 256]);
    os::try_read(start, &mut bytes).then_some(())?;
    Some(format!("{:?}", CStr::from_bytes_until_nul(&bytes).ok()?.to_string_lossy()))
}
