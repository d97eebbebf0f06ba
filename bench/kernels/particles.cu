struct Particle {
    float x, y, z, vx, vy, vz;
};

extern "C" __global__ void particles(Particle *all, float dt, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Particle p = all[i];
    p.vy -= 9.81f * dt;
    p.x += p.vx * dt;
    p.y += p.vy * dt;
    p.z += p.vz * dt;
    if (p.y < 0) {
        p.y = -p.y;
        p.vy *= -0.5f;
    }
    all[i] = p;
}
