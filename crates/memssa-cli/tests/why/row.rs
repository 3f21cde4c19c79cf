#[unsafe(no_mangle)]
pub fn scale_row(grid: &mut Vec<Vec<f32>>, r: usize, n: usize, by: f32) {
    for c in 0..n {
        grid[r][c] *= by;
    }
}
