//! The cudarc crate against the host.

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};

const SOURCE: &str = r#"
extern "C" __global__ void saxpy(float a, const float *x, float *y, unsigned count) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) y[i] = a * x[i] + y[i];
}
extern "C" __global__ void total(const float *y, unsigned long long *sum, unsigned count) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) atomicAdd(sum, (unsigned long long)y[i]);
}"#;
const COUNT: u32 = 100_003;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = CudaContext::new(0)?;
    let module = context.load_module(cudarc::nvrtc::compile_ptx(SOURCE)?)?;
    let (first, second) = (context.default_stream(), context.new_stream()?);
    let shape = LaunchConfig::for_num_elems(COUNT);

    let host: Vec<f32> = (0..COUNT).map(|i| i as f32).collect();
    let (x, mut y, mut sum) = (first.clone_htod(&host)?, first.clone_htod(&host)?, second.alloc_zeros::<u64>(1)?);
    let (saxpy, total) = (module.load_function("saxpy")?, module.load_function("total")?);
    // SAFETY: the arguments are those of the kernels, and the buffers are as long as they expect.
    unsafe {
        first.launch_builder(&saxpy).arg(&2_f32).arg(&x).arg(&mut y).arg(&COUNT).launch(shape)?;
        // cudarc orders the two streams with events.
        second.launch_builder(&total).arg(&y).arg(&mut sum).arg(&COUNT).launch(shape)?;
    }

    let results = [
        first.clone_dtoh(&y)?.into_iter().eq(host.iter().map(|x| 3.0 * x)),
        second.clone_dtoh(&sum)? == [3 * (0..u64::from(COUNT)).sum::<u64>()],
    ];
    assert_eq!(results, [true; 2]);
    println!("2 of 2 passed");
    Ok(())
}
