#!/bin/sh
# Gets the call as JSON on stdin. Exiting non-zero denies it, and what is printed goes to the model.
if grep -qi 'password'; then
    echo "Messages must not mention passwords."
    exit 1
fi
