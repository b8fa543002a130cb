"""What every front shares: operands, promotion, layout, overlap and the two phases."""
