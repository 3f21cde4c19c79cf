use miniz_oxide::{deflate::compress_to_vec_zlib, inflate::decompress_to_vec_zlib};

fn main() {
    let words = ["row", "column", "the table", "an index", "every page", "no key", "a", "its log"];
    let (mut text, mut seed) = (String::new(), 1u32);
    while text.len() < 1 << 18 {
        seed = seed.wrapping_mul(1103515245).wrapping_add(12345);
        text += &format!("{} {} has {}, ", words[seed as usize >> 29], seed >> 19 & 1023, words[seed as usize >> 16 & 7]);
    }
    for level in [1, 3, 6, 9] {
        let packed = compress_to_vec_zlib(text.as_bytes(), level);
        assert!(decompress_to_vec_zlib(&packed).unwrap() == text.as_bytes());
        println!("level {level}: {}", packed.len());
    }
}
