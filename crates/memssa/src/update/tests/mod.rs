mod cases;
mod made;
mod mend;
mod random;
mod sketch;
