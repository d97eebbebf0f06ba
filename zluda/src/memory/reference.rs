//! Texture and surface references. A launch gets an object made from the reference's state at that time, so changing
//! the reference does not affect work that is queued.

use super::Texture;
use crate::handle::object;
use crate::prelude::*;

pub struct Reference {
    pub handle: usize,
    pub context: Arc<Context>,
    pub is_surface: bool,
    /// Whether the application made it, rather than a module.
    pub is_free_standing: bool,
    state: Mutex<(Binding, Option<Arc<Texture>>)>,
}
object!(Reference, usize, InvalidHandle);

#[derive(Clone, Copy)]
pub struct Binding {
    pub resource: Option<CUDA_RESOURCE_DESC>,
    pub format: CUarray_format,
    pub channels: u32,
    pub sampling: CUDA_TEXTURE_DESC,
}

impl Binding {
    /// Linear memory has the format that the reference has now.
    fn texture(&self, context: &Arc<Context>, is_surface: bool) -> Result<Texture> {
        let mut resource = self.resource.ok_or(InvalidValue)?;
        if resource.resType == CU_RESOURCE_TYPE_LINEAR {
            (resource.res.linear.format, resource.res.linear.numChannels) = (self.format, self.channels);
        }
        Texture::new(context.clone(), resource, (!is_surface).then_some(self.sampling), None)
    }
}

impl Reference {
    pub fn create(context: Arc<Context>, is_surface: bool, is_free_standing: bool) -> Arc<Self> {
        let sampling = CUDA_TEXTURE_DESC { addressMode: [CU_TR_ADDRESS_MODE_CLAMP; 3], ..Default::default() };
        let state = Mutex::new((Binding { resource: None, format: CU_AD_FORMAT_FLOAT, channels: 1, sampling }, None));
        Self { handle: unique(), context, is_surface, is_free_standing, state }.register()
    }

    pub fn binding(&self) -> Binding {
        self.state.lock().0
    }

    pub fn change(&self, change: impl FnOnce(&mut Binding)) {
        let (binding, texture) = &mut *self.state.lock();
        change(binding);
        *texture = None;
    }

    /// Like [`Reference::change`], but does nothing unless the result is a valid texture.
    pub fn bind(&self, change: impl FnOnce(&mut Binding)) -> Result {
        let state = &mut *self.state.lock();
        let mut binding = state.0;
        change(&mut binding);
        binding.texture(&self.context, self.is_surface).map(|texture| *state = (binding, Some(Arc::new(texture))))
    }

    /// A reference that is unbound, or whose memory has gone, reads as zero.
    pub fn texture(&self) -> Result<Arc<Texture>> {
        let (binding, texture) = &mut *self.state.lock();
        if texture.is_none() {
            *texture = Some(Arc::new(match binding.texture(&self.context, self.is_surface) {
                Err(InvalidValue | InvalidHandle) => Texture::blank(self.context.clone()),
                made => made,
            }?));
        }
        texture.clone().ok_or(OutOfMemory)
    }
}
