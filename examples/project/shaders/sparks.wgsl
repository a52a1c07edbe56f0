struct Spark { pos: vec3f, age: f32, vel: vec3f }

@group(0) @binding(0) var<storage, read_write> sparks: array<Spark>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    sparks[id.x].pos += sparks[id.x].vel;
}
