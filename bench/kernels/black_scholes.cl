float normal_cdf(float d) {
    float k = 1 / (1 + 0.2316419f * fabs(d));
    float series = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.8212560f + k * 1.3302744f))));
    float tail = 0.39894228f * exp(-0.5f * d * d) * series;
    return d > 0 ? 1 - tail : tail;
}

kernel void black_scholes(global const float *price, global const float *strike, global const float *years,
                          global float *call, float rate, float volatility, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    float s = price[i], x = strike[i], t = years[i], spread = volatility * sqrt(t);
    float d = (log(s / x) + (rate + 0.5f * volatility * volatility) * t) / spread;
    call[i] = s * normal_cdf(d) - x * exp(-rate * t) * normal_cdf(d - spread);
}
