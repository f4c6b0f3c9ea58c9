"""Reduce a photo to 256 colours: ``python quantize_photo.py [PHOTO]`` writes quantized.png.

Unlike a k-means palette, a map's is ordered: similar colours have nearby numbers.
"""

import sys

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

import csom

if len(sys.argv) > 1:
    photo = np.asarray(Image.open(sys.argv[1]).convert("RGB"))
else:
    photo = load_sample_image("china.jpg")
pixels = photo.reshape(-1, 3)

# A narrow final neighbourhood trades some of the map's order for closer colours.
som = csom.SOM((16, 16), sigma=(None, 0.2), epochs=5).fit(pixels)
palette = som.codebook_.round().astype(np.uint8)

picture = Image.fromarray(som.labels_.astype(np.uint8).reshape(photo.shape[:2]))
picture.putpalette(palette.tobytes())
picture.save("quantized.png")

error = np.mean((palette[som.labels_] - pixels.astype(float)) ** 2)
print(f"Wrote quantized.png: {len(pixels):,} pixels in 256 colours, RMS error {error**0.5:.1f}")
summary = csom.group_summary(som, pixels, csom.cluster(som, pixels, n_clusters=5))
print("Its five main tones:")
print(summary[["share", "x0", "x1", "x2"]].set_axis(["share", *"RGB"], axis=1).round(2))
