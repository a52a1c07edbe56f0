#version 430
// Dust falls toward two stars and takes on the colour of the one that pulls harder.
layout(local_size_x = 64) in;

struct Star { vec2 position; float mass; vec3 color; };
struct Particle { vec2 position; vec3 color; vec2 velocity; };

layout(shared, binding = 0) uniform World { float dt; float drag; Star stars[2]; };
layout(shared, binding = 1) buffer Swarm { uint steps; Particle particles[]; };

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index == 0u) steps++;
    if (index >= particles.length()) return;

    Particle dust = particles[index];
    for (int i = 0; i < stars.length(); i++) {
        vec2 toward = stars[i].position - dust.position;
        float pull = stars[i].mass / (dot(toward, toward) + 0.05);
        dust.velocity += dt * pull * normalize(toward);
        dust.color = mix(dust.color, stars[i].color, min(dt * pull, 1.0));
    }
    dust.velocity *= 1.0 - dt * drag;
    dust.position += dt * dust.velocity;
    particles[index] = dust;
}
