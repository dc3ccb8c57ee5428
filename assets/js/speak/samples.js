// Texts that show what the studio can do.

export const SAMPLES = {
  "A story":
    "The lighthouse had been dark for eleven years. So when the lamp began to turn one foggy night, " +
    "Mara put on her boots. [pause 1s] Somebody was up there.",
  "Numbers and dates":
    "Your order of $1,249.50 ships on March 3rd, 2027. It weighs 2.5 kg and should arrive by 4:30 pm.",
  "A welcome": "Hello, and welcome back! Today we ask a simple question: why is the sky blue, but the sunset red?",
};
