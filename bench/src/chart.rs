//! The bar chart of kernel speed-ups.

const ROW: f64 = 18.0;
const LEFT: f64 = 130.0;
const PLOT: f64 = 520.0;
const TOP: f64 = 56.0;

/// An SVG whose bars start at 1x on a logarithmic axis, so that half and double look alike.
pub fn speed_ups(results: &[(&str, f64)]) -> String {
    let mut results = results.to_vec();
    results.sort_by(|a, b| b.1.total_cmp(&a.1));
    let octaves = results.iter().map(|(_, ratio)| ratio.log2());
    let (low, high) = (octaves.clone().fold(-1.0, f64::min).floor(), octaves.fold(1.0, f64::max).ceil());
    let x = |ratio: f64| LEFT + (ratio.log2() - low) / (high - low) * PLOT;
    let (width, bottom) = (LEFT + PLOT + 50.0, TOP + ROW * results.len() as f64);

    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
<text x="10" y="22" font-size="15" font-weight="bold">Speed of CUDA kernels relative to native OpenCL C</text>
<text x="10" y="40" fill="#555">Same device; higher is faster</text>
"##,
        bottom + 28.0
    );
    for octave in low as i32..=high as i32 {
        let (ratio, colour) = (2f64.powi(octave), if octave == 0 { "#333" } else { "#ddd" });
        svg += &format!("<path d=\"M{:.1} {TOP}V{bottom}\" stroke=\"{colour}\"/>\n", x(ratio));
        svg += &format!("<text x=\"{:.1}\" y=\"{}\" text-anchor=\"middle\">{ratio}x</text>\n", x(ratio), bottom + 16.0);
    }
    for (row, &(name, ratio)) in results.iter().enumerate() {
        let (y, start, end) = (TOP + ROW * row as f64 + 3.0, x(ratio.min(1.0)), x(ratio.max(1.0)));
        let (colour, baseline) = (if ratio < 1.0 { "#d1603d" } else { "#2a78b8" }, y + 10.0);
        svg += &format!(
            "<text x=\"{}\" y=\"{baseline}\" text-anchor=\"end\">{name}</text>\
             <rect x=\"{start:.1}\" y=\"{y}\" width=\"{:.1}\" height=\"12\" fill=\"{colour}\"/>\
             <text x=\"{:.1}\" y=\"{baseline}\">{ratio:.2}</text>\n",
            LEFT - 8.0,
            end - start,
            end + 5.0,
        );
    }
    svg + "</svg>\n"
}
