// Texture and surface objects. Filtered values are recorded in full, and the weights_* cases isolate the filter.
#include <cuda_fp16.h>

#include <string>

#include "cases.h"

// How far a filtered value in 0..1 may be from the hardware's.
const double FILTER_ERROR = 1e-6;
// Filtered 8- and 16-bit integers are 16-bit fractions, which may be one step apart.
const double NARROW_FILTER_ERROR = 4e-5;
// At a cube's corners, and between two levels of a volume, a 256th of the weight may go to another texel.
const double WEIGHT_ERROR = 1.0 / 256;
const int W = 5, H = 4, D = 3;

// Texel i of a test image, in 0..1 and exact in every float format.
static float texel(unsigned i) { return scramble(i) % 256 / 256.0f; }

enum Geometry { LINE, PLANE, VOLUME, LINES, PLANES, CUBE, CUBES };

struct Shape {
    cudaExtent extent;
    unsigned flags;
};

static Shape shape_of(Geometry geometry, size_t w = W, size_t h = H, size_t d = D) {
    const unsigned layered = cudaArrayLayered, cube = cudaArrayCubemap;
    Shape shapes[] = {{{w, 0, 0}, 0},       {{w, h, 0}, 0},    {{w, h, d}, 0},              {{w, 0, d}, layered},
                      {{w, h, d}, layered}, {{h, h, 6}, cube}, {{h, h, 12}, cube | layered}};
    return shapes[geometry];
}

static cudaMemcpy3DParms whole_array(cudaArray_t array, void *host, size_t texel_bytes, cudaMemcpyKind kind) {
    cudaMemcpy3DParms copy = {};
    CHECK(cudaArrayGetInfo(nullptr, &copy.extent, nullptr, array));
    copy.extent.height += !copy.extent.height;
    copy.extent.depth += !copy.extent.depth;
    copy.kind = kind;
    bool upload = kind == cudaMemcpyHostToDevice;
    (upload ? copy.dstArray : copy.srcArray) = array;
    (upload ? copy.srcPtr : copy.dstPtr) =
        make_cudaPitchedPtr(host, copy.extent.width * texel_bytes, copy.extent.width, copy.extent.height);
    return copy;
}

// Components of type T, `channels` to a texel, in memory order.
template <class T, class F> void fill(cudaArray_t array, int channels, F component) {
    std::vector<T> data = tabulate<T>(4096, component);
    auto copy = whole_array(array, data.data(), sizeof(T) * channels, cudaMemcpyHostToDevice);
    CHECK(cudaMemcpy3D(&copy));
}

template <class T> cudaChannelFormatDesc format_of(int channels) {
    auto kind = !std::is_integral_v<T> ? cudaChannelFormatKindFloat
                : std::is_signed_v<T>  ? cudaChannelFormatKindSigned
                                       : cudaChannelFormatKindUnsigned;
    int bits = sizeof(T) * 8;
    return cudaCreateChannelDesc(bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 2 ? bits : 0, kind);
}

template <class T, class F> cudaResourceDesc array_of(Shape shape, int channels, F component) {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    auto format = format_of<T>(channels);
    CHECK(cudaMalloc3DArray(&resource.res.array.array, &format, shape.extent, shape.flags));
    fill<T>(resource.res.array.array, channels, component);
    return resource;
}

static cudaTextureDesc sampler(cudaTextureFilterMode filter, cudaTextureAddressMode mode = cudaAddressModeClamp,
                               bool normalised = false) {
    cudaTextureDesc description = {{mode, mode, mode}, filter};
    description.normalizedCoords = normalised;
    return description;
}

static cudaTextureObject_t texture_of(const cudaResourceDesc &resource, const cudaTextureDesc &description) {
    cudaTextureObject_t texture;
    CHECK(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
    return texture;
}

// Runs `Read::at` on each point, and returns all components of the results.
template <class Read> __global__ void read_points(cudaTextureObject_t texture, const float4 *points, void *out) {
    auto value = Read::at(texture, points[blockIdx.x * blockDim.x + threadIdx.x]);
    ((decltype(value) *)out)[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

template <class Read, class T = float>
std::vector<T> sample(cudaTextureObject_t texture, const std::vector<float4> &points, int channels = 1) {
    Device<float4> in(points);
    Device<T> out(points.size() * channels);
    read_points<Read><<<1, points.size()>>>(texture, in, out);
    return out.read();
}

#define READER(name, expression)                                                     \
    struct name {                                                                    \
        static __device__ auto at(cudaTextureObject_t t, float4 p) { return expression; } \
    }

// The fourth coordinate is the layer or the level of detail.
READER(Line, tex1D<float>(t, p.x));
READER(Plane, tex2D<float>(t, p.x, p.y));
READER(Volume, tex3D<float>(t, p.x, p.y, p.z));
READER(Lines, tex1DLayered<float>(t, p.x, int(p.w)));
READER(Planes, tex2DLayered<float>(t, p.x, p.y, int(p.w)));
READER(Cube, texCubemap<float>(t, p.x, p.y, p.z));
READER(Cubes, texCubemapLayered<float>(t, p.x, p.y, p.z, int(p.w) % 2));
template <class T> READER(Texel, tex2D<T>(t, p.x, p.y));
template <class T> READER(Fetch, tex1Dfetch<T>(t, int(p.x)));

// 48 points from -1.25 to 2.25 times the size. The first 16 are multiples of half a texel.
static std::vector<float4> scattered(bool normalised) {
    return tabulate<float4>(48, [=](unsigned i) {
        auto along = [=](unsigned axis, float size) {
            float texels = (scramble(i * 4 + axis) % 10007 / 10007.0f * (i % 2 ? 3.5f : 1) - (i % 2 ? 1.25f : 0)) * size;
            if (i < 16) texels = roundf(texels * 2) / 2;
            return normalised ? texels / size : texels;
        };
        return make_float4(along(0, W), along(1, H), along(2, D), i % (D + 1));
    });
}

template <class Read> void every_mode(const cudaResourceDesc &resource) {
    const char *modes[] = {"wrap", "clamp", "mirror", "border"};
    for (auto filter : {cudaFilterModePoint, cudaFilterModeLinear})
        for (bool normalised : {false, true})
            for (int mode = 0; mode < 4; mode++) {
                auto description = sampler(filter, cudaTextureAddressMode(mode), normalised);
                description.borderColor[0] = 0.75f;
                auto label = std::string(filter ? "linear " : "point ") + (normalised ? "normalised " : "") + modes[mode];
                auto values = sample<Read>(texture_of(resource, description), scattered(normalised));
                show_near(label.c_str(), 0, filter ? FILTER_ERROR : 0, values);
            }
}

CASE(array_1d) { every_mode<Line>(array_of<float>(shape_of(LINE), 1, texel)); }
CASE(array_2d) { every_mode<Plane>(array_of<float>(shape_of(PLANE), 1, texel)); }
CASE(array_3d) { every_mode<Volume>(array_of<float>(shape_of(VOLUME), 1, texel)); }
CASE(layered_1d) { every_mode<Lines>(array_of<float>(shape_of(LINES), 1, texel)); }
CASE(layered_2d) { every_mode<Planes>(array_of<float>(shape_of(PLANES), 1, texel)); }

CASE(pitched_2d) {
    cudaResourceDesc resource = {cudaResourceTypePitch2D};
    auto &pitched = resource.res.pitch2D = {nullptr, format_of<float>(1), W, H, 0};
    CHECK(cudaMallocPitch(&pitched.devPtr, &pitched.pitchInBytes, W * 4, H));
    auto data = tabulate<float>(W * H, texel);
    CHECK(cudaMemcpy2D(pitched.devPtr, pitched.pitchInBytes, data.data(), W * 4, W * 4, H, cudaMemcpyHostToDevice));
    every_mode<Plane>(resource);
}

CASE(linear_memory) {
    Device<int> data(tabulate<int>(64, scramble));
    auto indices = tabulate<float4>(20, [](unsigned i) { return make_float4(int(i) - 2, 0, 0, 0); });
    auto over = [&](cudaChannelFormatDesc format, size_t bytes, cudaTextureReadMode mode = cudaReadModeElementType) {
        cudaResourceDesc resource = {cudaResourceTypeLinear};
        resource.res.linear = {data, format, bytes};
        cudaTextureDesc description = {};
        description.readMode = mode;
        return texture_of(resource, description);
    };
    show("int", sample<Fetch<int>, int>(over(format_of<int>(1), 60), indices));
    show("uint4", sample<Fetch<uint4>, unsigned>(over(format_of<unsigned>(4), 240), indices, 4));
    show("short2", sample<Fetch<short2>, short>(over(format_of<short>(2), 60), indices, 2));
    show("normalised", sample<Fetch<float>>(over(format_of<uint8_t>(1), 15, cudaReadModeNormalizedFloat), indices));
}

static void weights_of_last_texel(Geometry geometry, unsigned last, cudaTextureObject_t &texture) {
    auto resource = array_of<float>(shape_of(geometry, 2, 2, 2), 1, [=](unsigned i) { return i == last ? 256 : 0; });
    texture = texture_of(resource, sampler(cudaFilterModeLinear));
}

// The weight, in 256ths, of one texel at fraction i / 2048.
CASE(weights_1d) {
    cudaTextureObject_t texture;
    weights_of_last_texel(LINE, 1, texture);
    show("first", sample<Line>(texture, tabulate<float4>(64, [](unsigned i) { return float4{0.5f + i / 2048.0f}; })));
    show("last", sample<Line>(texture, tabulate<float4>(64, [](unsigned i) { return float4{1.5f - i / 2048.0f}; })));
}

// The weight, in 256ths, of each corner at fractions that are whole 256ths.
template <class Read> void corner_weights(Geometry geometry, unsigned corners) {
    auto fraction = [](unsigned i, unsigned axis) { return scramble(i * 3 + axis) % 256; };
    for (unsigned axis = 0; 1u << axis < corners; axis++)
        show("fractions", tabulate<int>(128, [=](unsigned i) { return fraction(i, axis); }));
    auto points = tabulate<float4>(128, [=](unsigned i) {
        return float4{0.5f + fraction(i, 0) / 256.0f, 0.5f + fraction(i, 1) / 256.0f, 0.5f + fraction(i, 2) / 256.0f};
    });
    for (unsigned corner = 0; corner < corners; corner++) {
        cudaTextureObject_t texture;
        weights_of_last_texel(geometry, corner, texture);
        show_near("weights", 0, 256 * FILTER_ERROR, sample<Read>(texture, points));
    }
}

CASE(weights_2d) { corner_weights<Plane>(PLANE, 4); }
CASE(weights_3d) { corner_weights<Volume>(VOLUME, 8); }

static std::vector<float4> inside() {
    return tabulate<float4>(12, [](unsigned i) { return float4{texel(2 * i) * W, texel(2 * i + 1) * H}; });
}

// Includes the most negative value, which normalises to -1 like its neighbour.
static unsigned extreme_bits(unsigned i) { return i % 7 == 0 ? 0xffff8080 - 0x80 * (i % 2) : scramble(i); }

template <class T, class Wide> void integer_format(const char *label) {
    using Component = decltype(Wide::x);
    for (int channels : {1, 2, 4}) {
        auto texture = texture_of(array_of<T>(shape_of(PLANE), channels, extreme_bits), sampler(cudaFilterModePoint));
        show(label, sample<Texel<Wide>, Component>(texture, inside(), 4));
    }
}

// All four components are read, also from formats that have fewer.
CASE(integer_formats) {
    integer_format<uint8_t, uint4>("u8");
    integer_format<int8_t, int4>("s8");
    integer_format<uint16_t, uint4>("u16");
    integer_format<int16_t, int4>("s16");
    integer_format<uint32_t, uint4>("u32");
    integer_format<int32_t, int4>("s32");
}

template <class T, class F>
void float_format(const char *label, cudaTextureFilterMode filter, double error, F component, bool srgb = false) {
    for (int channels : {1, 2, 4}) {
        auto description = sampler(filter);
        description.readMode = std::is_integral_v<T> ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
        description.sRGB = srgb;
        auto texture = texture_of(array_of<T>(shape_of(PLANE), channels, component), description);
        show_near(label, 0, error, sample<Texel<float4>>(texture, inside(), 4));
    }
}

static void float_formats(cudaTextureFilterMode filter, double error) {
    float_format<uint8_t>("u8", filter, error, extreme_bits);
    float_format<int8_t>("s8", filter, error, extreme_bits);
    float_format<uint16_t>("u16", filter, error, extreme_bits);
    float_format<int16_t>("s16", filter, error, extreme_bits);
    float_format<__half>("f16", filter, error, texel);
    float_format<float>("f32", filter, error, texel);
}

CASE(float_formats_point) { float_formats(cudaFilterModePoint, 0); }
CASE(float_formats_linear) { float_formats(cudaFilterModeLinear, NARROW_FILTER_ERROR); }
CASE(srgb) { float_format<uint8_t>("u8", cudaFilterModePoint, 1.0 / 256, scramble, true); }

CASE(mixed_address_modes_and_border_colour) {
    auto description = sampler(cudaFilterModeLinear, cudaAddressModeBorder, true);
    description.addressMode[1] = cudaAddressModeMirror;
    for (int i = 0; i < 4; i++) description.borderColor[i] = 0.125f * (i + 1);
    auto texture = texture_of(array_of<float>(shape_of(PLANE), 4, texel), description);
    show_near("values", 0, FILTER_ERROR, sample<Texel<float4>>(texture, scattered(true), 4));
}

CASE(extreme_coordinates) {
    std::vector<float4> points = {{NAN}, {INFINITY}, {-INFINITY}, {1e30f}, {-1e30f}, {-0.0f}, {1}, {-1e-30f}};
    auto resource = array_of<float>(shape_of(LINE), 1, texel);
    for (auto mode : {cudaAddressModeClamp, cudaAddressModeBorder})
        show("values", sample<Line>(texture_of(resource, sampler(cudaFilterModePoint, mode, true)), points));
}

template <int COMPONENT> READER(Gather, tex2Dgather<float4>(t, p.x, p.y, COMPONENT));

CASE(gather) {
    auto resource = array_of<float>({{W, H, 0}, cudaArrayTextureGather}, 4, texel);
    auto clamped = texture_of(resource, sampler(cudaFilterModePoint));
    auto wrapped = texture_of(resource, sampler(cudaFilterModeLinear, cudaAddressModeWrap, true));
    show("red, clamped", sample<Gather<0>>(clamped, scattered(false), 4));
    show("alpha, clamped", sample<Gather<3>>(clamped, scattered(false), 4));
    show("green, wrapped", sample<Gather<1>>(wrapped, scattered(true), 4));
}

static __device__ float4 with_offset(cudaTextureObject_t t, float4 p) {
    float4 v;
    asm("tex.2d.v4.f32.f32 {%0,%1,%2,%3}, [%4, {%5,%6}], {-1, 2};"
        : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
        : "l"(t), "f"(p.x), "f"(p.y));
    return v;
}

static __device__ float4 at_integers(cudaTextureObject_t t, float4 p) {
    float4 v;
    asm("tex.2d.v4.f32.s32 {%0,%1,%2,%3}, [%4, {%5,%6}];"
        : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
        : "l"(t), "r"(int(p.x)), "r"(int(p.y)));
    return v;
}

READER(Offset, with_offset(t, p).x);
READER(Integers, at_integers(t, p).x);

CASE(offsets_and_integer_coordinates) {
    auto texture = texture_of(array_of<float>(shape_of(PLANE), 1, texel), sampler(cudaFilterModePoint));
    show("offset", sample<Offset>(texture, scattered(false)));
    show("integers", sample<Integers>(texture, inside()));
}

static std::vector<float4> directions() {
    return tabulate<float4>(96, [](unsigned i) {
        auto along = [=](unsigned axis) { return scramble(i * 4 + axis) % 10007 / 5003.0f - 1; };
        return make_float4(along(0), along(1), along(2), i % 5 * 0.5f);
    });
}

template <class Read> void cube_map(Geometry geometry, cudaTextureFilterMode filter, bool seamless) {
    auto description = sampler(filter, cudaAddressModeClamp, true);
    description.seamlessCubemap = seamless;
    auto texture = texture_of(array_of<float>(shape_of(geometry), 1, texel), description);
    show_near("values", 0, seamless ? WEIGHT_ERROR : filter ? FILTER_ERROR : 0, sample<Read>(texture, directions()));
}

CASE(cube_point) {
    cube_map<Cube>(CUBE, cudaFilterModePoint, false);
    cube_map<Cubes>(CUBES, cudaFilterModePoint, false);
}
CASE(cube_linear) { cube_map<Cube>(CUBE, cudaFilterModeLinear, false); }
CASE(cube_seamless) { cube_map<Cube>(CUBE, cudaFilterModeLinear, true); }

template <class F> cudaResourceDesc mipmap_of(Geometry geometry, F component) {
    cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
    auto format = format_of<float>(1);
    Shape shape = shape_of(geometry, 8, 8, geometry == VOLUME ? 8 : D);
    CHECK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, shape.extent, 4, shape.flags));
    for (unsigned level = 0; level < 4; level++) {
        cudaArray_t array;
        CHECK(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
        fill<float>(array, 1, [=](unsigned i) { return component(level, i); });
    }
    return resource;
}

static cudaTextureDesc mip_sampler(cudaTextureFilterMode filter, cudaTextureFilterMode between_levels) {
    auto description = sampler(filter, cudaAddressModeWrap, true);
    description.mipmapFilterMode = between_levels;
    description.maxMipmapLevelClamp = 3;
    return description;
}

// Levels of detail from -0.5 to 4.2.
static std::vector<float4> at_levels() {
    auto points = directions();
    points.resize(48);
    for (int i = 0; i < 48; i++) points[i].w = i * 0.1f - 0.5f;
    return points;
}

READER(LineLevel, tex1DLod<float>(t, p.x, p.w));
READER(PlaneLevel, tex2DLod<float>(t, p.x, p.y, p.w));
READER(VolumeLevel, tex3DLod<float>(t, p.x, p.y, p.z, p.w));
READER(PlanesLevel, tex2DLayeredLod<float>(t, p.x, p.y, 1, p.w));
READER(CubeLevel, texCubemapLod<float>(t, p.x, p.y, p.z, p.w));
READER(Gradient, tex2DGrad<float>(t, p.x, p.y, make_float2(exp2f(p.w) / 8, 0), make_float2(0, 1.0f / 16)));

static void mipmaps(cudaTextureFilterMode filter, cudaTextureFilterMode between_levels) {
    auto of = [=](Geometry geometry) {
        auto resource = mipmap_of(geometry, [](unsigned level, unsigned i) { return texel(level * 1000 + i); });
        return texture_of(resource, mip_sampler(filter, between_levels));
    };
    double error = filter || between_levels ? FILTER_ERROR : 0;
    show_near("1d", 0, error, sample<LineLevel>(of(LINE), at_levels()));
    show_near("2d", 0, error, sample<PlaneLevel>(of(PLANE), at_levels()));
    show_near("3d", 0, between_levels ? WEIGHT_ERROR : error, sample<VolumeLevel>(of(VOLUME), at_levels()));
    show_near("layered", 0, error, sample<PlanesLevel>(of(PLANES), at_levels()));
    if (!filter) show_near("cube", 0, error, sample<CubeLevel>(of(CUBE), at_levels()));
}

CASE(mipmap_point) { mipmaps(cudaFilterModePoint, cudaFilterModePoint); }
CASE(mipmap_bilinear) { mipmaps(cudaFilterModeLinear, cudaFilterModePoint); }
CASE(mipmap_trilinear) { mipmaps(cudaFilterModeLinear, cudaFilterModeLinear); }

// Every texel holds its level, so a sample is the level of detail that the hardware chose.
CASE(mipmap_level_choice) {
    auto resource = mipmap_of(PLANE, [](unsigned level, unsigned) { return level; });
    auto description = mip_sampler(cudaFilterModeLinear, cudaFilterModeLinear);
    show_near("explicit", 0, 1.0 / 256, sample<PlaneLevel>(texture_of(resource, description), at_levels()));
    show_near("gradient", 0, 1.0 / 16, sample<Gradient>(texture_of(resource, description), at_levels()));
    description.mipmapLevelBias = 0.25f;
    description.minMipmapLevelClamp = 0.5f;
    description.maxMipmapLevelClamp = 2.25f;
    show_near("biased, clamped", 0, 1.0 / 256, sample<PlaneLevel>(texture_of(resource, description), at_levels()));
    show_near("implicit", 0, 1.0 / 256, sample<Plane>(texture_of(resource, description), inside()));
}

#define QUERY(instruction) asm(instruction ".b32 %0, [%1];" : "=r"(*out++) : "l"(object))

__global__ void query_texture(cudaTextureObject_t object, int *out) {
    QUERY("txq.width");
    QUERY("txq.height");
    QUERY("txq.depth");
}

__global__ void query_level_width(cudaTextureObject_t object, int *out) {
    asm("txq.level.width.b32 %0, [%1], %2;" : "=r"(out[threadIdx.x]) : "l"(object), "r"(threadIdx.x));
}

__global__ void query_surface(cudaSurfaceObject_t object, int *out) {
    QUERY("suq.width");
    QUERY("suq.height");
    QUERY("suq.depth");
}

static cudaSurfaceObject_t surface_of(const cudaResourceDesc &resource) {
    cudaSurfaceObject_t surface;
    CHECK(cudaCreateSurfaceObject(&surface, &resource));
    return surface;
}

static Shape writable(Geometry geometry) {
    Shape shape = shape_of(geometry);
    shape.flags |= cudaArraySurfaceLoadStore;
    return shape;
}

CASE(queries) {
    Device<int> of_texture(3), of_surface(3);
    for (Geometry geometry : {LINE, PLANE, VOLUME, PLANES}) {
        auto resource = array_of<float>(writable(geometry), 1, texel);
        query_texture<<<1, 1>>>(texture_of(resource, sampler(cudaFilterModePoint)), of_texture);
        show("texture", of_texture.read());
        query_surface<<<1, 1>>>(surface_of(resource), of_surface);
        show("surface", of_surface.read());
    }
}

CASE(query_level_widths) {
    auto levels = mipmap_of(PLANE, [](unsigned, unsigned) { return 0; });
    Device<int> out(4);
    query_level_width<<<1, 4>>>(texture_of(levels, mip_sampler(cudaFilterModePoint, cudaFilterModePoint)), out);
    show("values", out.read());
}

// Copies `from` to `to`, mirrored in x. The block overhangs the surface, where reads obey MODE and writes are dropped.
template <Geometry G, class T, cudaSurfaceBoundaryMode MODE>
__global__ void mirror(cudaSurfaceObject_t from, cudaSurfaceObject_t to) {
    int x = threadIdx.x * sizeof(T), y = threadIdx.y, z = threadIdx.z, source = (W - int(threadIdx.x)) * int(sizeof(T));
    const auto DROP = cudaBoundaryModeZero;
    if constexpr (G == LINE) surf1Dwrite(surf1Dread<T>(from, source, MODE), to, x, DROP);
    if constexpr (G == PLANE) surf2Dwrite(surf2Dread<T>(from, source, y - 1, MODE), to, x, y, DROP);
    if constexpr (G == VOLUME) surf3Dwrite(surf3Dread<T>(from, source, y - 1, z + 1, MODE), to, x, y, z, DROP);
    if constexpr (G == LINES) surf1DLayeredwrite(surf1DLayeredread<T>(from, source, z, MODE), to, x, z, DROP);
    if constexpr (G == PLANES) surf2DLayeredwrite(surf2DLayeredread<T>(from, source, y, z, MODE), to, x, y, z, DROP);
    if constexpr (G == CUBE) surfCubemapwrite(surfCubemapread<T>(from, source, y, z + 3, MODE), to, x, y, z, DROP);
}

template <Geometry G, class T, class Component, cudaSurfaceBoundaryMode MODE> void mirror_surface(const char *label) {
    const int channels = sizeof(T) / sizeof(Component);
    auto from = array_of<Component>(writable(G), channels, [](unsigned i) { return i + 1; });
    auto to = array_of<Component>(writable(G), channels, [](unsigned) { return 0xee; });
    mirror<G, T, MODE><<<1, dim3(W + 2, H + 1, D)>>>(surface_of(from), surface_of(to));
    finish();
    std::vector<Component> result(4096);
    auto copy = whole_array(to.res.array.array, result.data(), sizeof(T), cudaMemcpyDeviceToHost);
    CHECK(cudaMemcpy3D(&copy));
    result.resize(copy.extent.width * copy.extent.height * copy.extent.depth * channels);
    show(label, result);
}

template <cudaSurfaceBoundaryMode MODE> void surfaces() {
    mirror_surface<LINE, unsigned char, uint8_t, MODE>("1d");
    mirror_surface<PLANE, uchar4, uint8_t, MODE>("2d uchar4");
    mirror_surface<PLANE, uint4, uint32_t, MODE>("2d uint4");
    mirror_surface<VOLUME, unsigned short, uint16_t, MODE>("3d");
    mirror_surface<LINES, uint2, uint32_t, MODE>("layered 1d");
    mirror_surface<PLANES, float, float, MODE>("layered 2d");
    mirror_surface<CUBE, unsigned, uint32_t, MODE>("cube");
}

CASE(surfaces_zero) { surfaces<cudaBoundaryModeZero>(); }
CASE(surfaces_clamp) { surfaces<cudaBoundaryModeClamp>(); }

CASE(surfaces_trap) {
    auto surface = surface_of(array_of<float>(writable(PLANE), 1, texel));
    mirror<PLANE, float, cudaBoundaryModeTrap><<<1, 1>>>(surface, surface);
    printf("failed: %d\n", cudaDeviceSynchronize() != cudaSuccess);
}

__global__ void reduce_into(cudaSurfaceObject_t surface) {
#define REDUCE(form, column, row) \
    asm volatile("sured." form " [%0, {%1, %2}], %3;" ::"l"(surface), "r"(column), "r"(row), "r"(threadIdx.x - 3))
    REDUCE("b.add.2d.u32.trap", 0, 0);
    REDUCE("b.min.2d.s32.trap", 4, 0);
    REDUCE("b.max.2d.u32.clamp", 400, 0);
    REDUCE("b.or.2d.b32.zero", 400, 1);
    REDUCE("b.and.2d.b32.zero", 4, 1);
    REDUCE("p.add.2d.b32.trap", 2, 2);
}

__global__ void store_formatted(cudaSurfaceObject_t surface) {
    unsigned t = threadIdx.x, values[] = {1, 300, 70000, unsigned(-5), __float_as_uint(0.3f)};
    asm volatile("sust.p.2d.v2.b32.trap [%0, {%1, 0}], {%2, %3};" ::"l"(surface), "r"(t), "r"(values[t]), "r"(t + 1));
}

template <class T> void update_surface(const char *label, void (*kernel)(cudaSurfaceObject_t), int channels, int shown) {
    auto resource = array_of<T>(writable(PLANE), channels, [](unsigned) { return 7; });
    kernel<<<1, W>>>(surface_of(resource));
    finish();
    std::vector<std::conditional_t<sizeof(T) == 4, unsigned, std::conditional_t<sizeof(T) == 2, uint16_t, uint8_t>>> result(4096);
    auto copy = whole_array(resource.res.array.array, result.data(), sizeof(T) * channels, cudaMemcpyDeviceToHost);
    CHECK(cudaMemcpy3D(&copy));
    result.resize(shown);
    show(label, result);
}

CASE(surface_reductions) { update_surface<unsigned>("u32", reduce_into, 1, W * H); }

CASE(formatted_stores) {
    update_surface<uint8_t>("u8", store_formatted, 4, W * 4);
    update_surface<int16_t>("s16", store_formatted, 2, W * 2);
    update_surface<__half>("f16", store_formatted, 1, W);
    update_surface<float>("f32", store_formatted, 2, W * 2);
}
