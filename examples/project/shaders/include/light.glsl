struct Light {
    vec3 pos;
    float range;
    vec3 color;
};
