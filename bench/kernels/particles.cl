typedef struct {
    float x, y, z, vx, vy, vz;
} Particle;

kernel void particles(global Particle *all, float dt, uint n) {
    index_t i = get_global_id(0);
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
