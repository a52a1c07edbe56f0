// A striped ball under coloured lights. render_scene.py puts scene.glsl in front of this.

in vec2 screen;
out vec4 pixel;

void main() {
    vec2 at = scene.lens * vec3(screen, 1.0);
    float depth = 1.0 - dot(at, at);
    if (depth < 0.0) {
        pixel = vec4(0.07, 0.07, 0.1, 1.0);
        return;
    }
    vec3 normal = vec3(at, sqrt(depth));
    float latitude = (scene.spin * normal).y * 0.5 + 0.5;
    float albedo = scene.bands[int(latitude * 7.99) % 4];

    vec3 color = vec3(0.03);
    for (int i = 0; i < scene.lights.length(); i++) {
        Light light = scene.lights[i];
        vec3 toward = normalize(light.position - normal);
        float shine = pow(max(dot(normal, normalize(toward + vec3(0, 0, 1))), 0.0), 80.0);
        float diffuse = albedo * max(dot(normal, toward), 0.0);
        color += light.color * light.power * (diffuse + (scene.shiny ? shine : 0.0));
    }
    pixel = vec4(pow(color, vec3(1.0 / 2.2)), 1.0);
}
