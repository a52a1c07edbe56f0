// Moves each body by its velocity, turned by a matrix.

struct Step { dt: f32, turn: mat3x3f }
struct Body { position: vec3f, velocity: vec3f, travelled: f32 }
struct Bodies { moved: atomic<u32>, items: array<Body> }

@group(0) @binding(0) var<uniform> tick: Step;
@group(0) @binding(1) var<storage, read_write> bodies: Bodies;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&bodies.items) { return; }
    let shift = tick.dt * (tick.turn * bodies.items[id.x].velocity);
    bodies.items[id.x].position += shift;
    bodies.items[id.x].travelled += length(shift);
    atomicAdd(&bodies.moved, 1u);
}
