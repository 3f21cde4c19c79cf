mod cases;
mod sketch;
mod structure;
