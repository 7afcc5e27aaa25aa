---
# A dry run of no sessions, in folders of its own, refuses a mistake before it is in place.
# copy's own `validate` cannot be used: it fails between two unprivileged users.
- name: Check the settings
  ansible.builtin.shell:
    cmd: |
      set -e
      folder=$(mktemp -d)
      trap 'rm -rf "$folder"' EXIT
      mkdir "$folder/hostagent"
      cat >"$folder/hostagent/config.yaml"
      echo 'sessions: {}' >"$folder/none.yaml"
      XDG_CONFIG_HOME=$folder XDG_STATE_HOME=$folder hostagent apply --dry-run "$folder/none.yaml"
    stdin: "{{ hostagent_settings | to_nice_yaml(indent=2) }}"
  register: hostagent_checked
  changed_when: false
  failed_when: false
  no_log: true # notify_urls hold tokens, and Ansible writes a module's arguments to the host's journal

- name: Refuse settings that have a mistake
  ansible.builtin.fail:
    msg: "{{ hostagent_checked.stderr | default(hostagent_checked.msg) }}"
  when: not ansible_check_mode and hostagent_checked.rc | default(1) != 0

- name: Write the settings
  ansible.builtin.copy:
    content: "# Written by Ansible.\n{{ hostagent_settings | to_nice_yaml(indent=2) }}"
    dest: "{{ hostagent_home }}/.config/hostagent/config.yaml"
    mode: "0600"
  diff: false
