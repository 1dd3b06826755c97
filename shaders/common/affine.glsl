// Affine maps of 3D space.
struct Affine {
    vec4 rows[3];
};

vec3 map_vector(Affine map, vec3 vector) {
    return vec3(dot(map.rows[0].xyz, vector), dot(map.rows[1].xyz, vector),
                dot(map.rows[2].xyz, vector));
}

vec3 map_point(Affine map, vec3 point) {
    return map_vector(map, point) + vec3(map.rows[0].w, map.rows[1].w, map.rows[2].w);
}

// The gradient of f(map(x)), given that of f.
vec3 pull_gradient(Affine map, vec3 gradient) {
    return map.rows[0].xyz * gradient.x + map.rows[1].xyz * gradient.y +
           map.rows[2].xyz * gradient.z;
}

mat3 linear_part(Affine map) {
    return transpose(mat3(map.rows[0].xyz, map.rows[1].xyz, map.rows[2].xyz));
}
