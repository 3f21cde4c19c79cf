#[unsafe(no_mangle)]
pub fn cell(out: &mut Vec<Vec<f64>>, a: &[f64], r: usize, c: usize) {
    for k in 0..a.len() {
        out[r][c] += a[k] * a[k];
    }
}
