//! A kernel launch, checked and with its code compiled.

use super::queue::Appender;
use crate::code::{Compiled, Function};
use crate::device::{MAX_BLOCK, MAX_GRID};
use crate::memory::{Allocation, Texture};
use crate::prelude::*;
use ptx::abi::SCRATCH_BYTES;
use ptx::{ArgumentValue, Buffer};
use smallvec::SmallVec;

/// A kernel's parameters, packed. Nearly all fit without allocating.
pub type Parameters = SmallVec<[u8; 256]>;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    /// Whether all blocks must run at the same time.
    pub cooperative: bool,
}

#[derive(Clone)]
pub struct Launch {
    pub function: Arc<Function>,
    pub shape: Shape,
    pub parameters: Parameters,
    stack_bytes: u32,
    code: Arc<Compiled>,
    /// What the module's references were bound to.
    textures: Option<Held>,
}

fn describe<'a>(shape: &Shape, parameters: &'a [u8], stack_bytes: u32) -> ptx::Launch<'a> {
    ptx::Launch {
        grid: shape.grid,
        block: shape.block,
        dynamic_shared_bytes: shape.dynamic_shared_bytes,
        parameters,
        stack_bytes,
        is_buffer: Allocation::is_buffer,
        texture_format: Texture::format_of,
    }
}

impl Launch {
    pub fn new(function: Arc<Function>, shape: Shape, mut parameters: Parameters) -> Result<Self> {
        let (kernel, device) = (&function.kernel, function.context.device);
        let within = |sizes: [u32; 3], limits: [u32; 3]| (0..3).all(|axis| (1..=limits[axis]).contains(&sizes[axis]));
        valid(within(shape.grid, MAX_GRID) && within(shape.block, MAX_BLOCK))?;
        let threads = shape.block.iter().product();
        valid(
            threads <= kernel.max_threads()
                && kernel.signature().required_block.is_none_or(|block| block == shape.block),
        )?;
        let refuse = |error| function.context.health.refuse_launch(error);
        kernel.check().map_err(refuse)?;
        valid(shape.dynamic_shared_bytes <= kernel.max_dynamic_shared_bytes())?;
        if shape.cooperative {
            ensure(device.properties().cooperative_launch, NotSupported).map_err(refuse)?;
            let resident =
                kernel.resident_blocks(threads, shape.dynamic_shared_bytes as usize) * device.properties().cores;
            ensure(shape.grid.map(u64::from).iter().product::<u64>() <= resident.into(), CooperativeLaunchTooLarge)?;
        }
        let mut textures = None;
        if !function.references.is_empty() {
            let bound = function.references.iter().map(|reference| reference.texture()).collect::<Result<Vec<_>>>()?;
            parameters.resize(kernel.signature().references.start as usize, 0);
            parameters.extend(bound.iter().flat_map(|texture| texture.handle.to_le_bytes()));
            textures = Some(Arc::new(bound) as Held);
        }
        let stack_bytes = function.context.limit(CU_LIMIT_STACK_SIZE)? as u32;
        let code = kernel.code_for(&describe(&shape, &parameters, stack_bytes)).map_err(refuse)?;
        Ok(Self { function, shape, parameters, stack_bytes, code, textures })
    }

    pub(super) fn append(self, queue: &mut Appender) -> Result {
        let (variant, context) = (&self.code.variant, &self.function.context);
        let (mut services, mut heap, mut workspace) = (0, 0, 0);
        if variant.needs(Buffer::Services) {
            let block = context.services.block(context)?;
            services = block.address();
            queue.hold(block);
        }
        if variant.needs(Buffer::Heap) {
            heap = context.heap()?.address();
        }
        if variant.needs(Buffer::Scratch) || variant.needs(Buffer::Parameters) {
            workspace = self.prepare_workspace(queue)?;
        }
        self.textures.iter().for_each(|textures| queue.hold(textures.clone()));
        queue.hold(self.function.clone());
        let address = |buffer| match buffer {
            Buffer::Variables => self.function.variables.as_ref().map_or(0, |variables| variables.address),
            Buffer::Services => services,
            Buffer::Heap => heap,
            Buffer::Scratch => workspace,
            Buffer::Parameters => workspace + SCRATCH_BYTES as u64,
        };

        let launch = describe(&self.shape, &self.parameters, self.stack_bytes);
        let (dispatch, mut kernel) = (variant.dispatch(&launch), self.code.kernel.lock());
        for (index, value) in variant.argument_values(&launch, address).enumerate() {
            match value {
                ArgumentValue::Scalar { bits, size } => kernel.set_value(index, bits, size.into()),
                ArgumentValue::Workgroup(bytes) => kernel.set_shared_memory(index, bytes),
            }?;
        }
        kernel.set_group_size(dispatch.group_size)?;
        if self.shape.cooperative {
            let groups: u32 = dispatch.group_count.iter().product();
            ensure(groups <= kernel.max_cooperative_groups()?, CooperativeLaunchTooLarge)?;
        }
        // SAFETY: the function is held, and it keeps the code and the variables. Freeing memory waits for all work.
        Ok(unsafe { queue.list.launch(&mut kernel, dispatch.group_count, self.shape.cooperative) }?)
    }

    /// Fills the queue's workspace with the zeroed scratch memory and then, if needed, the parameters.
    fn prepare_workspace(&self, queue: &mut Appender) -> Result<u64> {
        let parameters = if self.code.variant.needs(Buffer::Parameters) { &self.parameters[..] } else { &[] };
        let size = SCRATCH_BYTES + parameters.len();
        let workspace = queue.workspace(size)?;
        // SAFETY: the queue holds the workspace and the staging buffer.
        unsafe {
            if parameters.is_empty() {
                return Ok(queue.list.fill(workspace, &[0], size).map(|()| workspace)?);
            }
            let mut staged = queue.device.staging.take(queue.device, size)?;
            staged.bytes()[..SCRATCH_BYTES].fill(0);
            staged.bytes()[SCRATCH_BYTES..size].copy_from_slice(parameters);
            queue.list.copy(workspace, staged.address(), size)?;
            queue.hold(Arc::new(staged));
        }
        Ok(workspace)
    }
}
