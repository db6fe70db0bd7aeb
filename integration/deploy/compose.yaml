# Put winnow.yaml (from winnow setup) and a file named api-key beside this one.
# The key must be readable by the user 65532.
services:
  winnow:
    build: ../..
    image: winnow
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 2g
    environment:
      WINNOW_CONFIG: /etc/winnow/winnow.yaml
      WINNOW_API_KEY_FILE: /run/secrets/api-key
    secrets: [api-key]
    volumes:
      - ./winnow.yaml:/etc/winnow/winnow.yaml:ro
      - models:/var/lib/winnow

secrets:
  api-key:
    file: ./api-key

volumes:
  models:
