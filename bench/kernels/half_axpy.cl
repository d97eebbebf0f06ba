#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void half_axpy(global const half2 *x, global half2 *y, float a, int pairs) {
    index_t i = get_global_id(0);
    if (i < pairs) y[i] = fma((half2)((half)a), x[i], y[i]);
}
